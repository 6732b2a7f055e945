"""From two sides and a policy to findings. Everything here is a pure function of its arguments.

`compare` pairs the cases and finds each one's reference. `noise` says whether a failure is a break, and `breaks`
puts scores through the same check. `plan` lists the rules on groups, and `falls` tests them. `table` says what
blocks, `findings/` words it, and `decision` takes these steps in turn.
"""
