"""The data of the HTML page: every version, and what the page needs to compare any two."""
