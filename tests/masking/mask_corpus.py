"""Made-up credentials, personal details and ordinary text, one a line.

A secret is put in where a line has §, so that secret scanners find nothing in this file. ↵ is a line break.
"""
# ruff: noqa: RUF001


def _lines(text):
    return [line.replace("↵", "\n") for line in text.strip().splitlines()]


GENERATED = ["aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6", "9f86d081884c7d659a2feaa0c55ad015", "k7Qm-2xVr_9LpZt4Wn8s"]
AROUND_GENERATED = _lines(r"""
sk-§
sk-proj-§
sk-ant-api03-§
line\nsk-§
KEY=sk-§
ghp_§
github_pat_§
hf_§
xoxb-1234567890-§
sk_live_§
glpat-§
gsk_§
Bearer §
bearer: §
api_key: §
apiKey=§
APIKEY §
API key:↵§
OPENAI_API_KEY="§"
export MISTRAL_KEY=§
ENV SERVICE_TOKEN §
setx API_KEY "§"
$env:API_KEY = '§'
{\"access_token\": \"§\"}
{\\\"api_key\\\": \\\"§\\\"}
{&quot;api_key&quot;:&quot;§&quot;}
os.environ["MISTRAL_API_KEY"] = "§"
os.environ.setdefault("API_KEY", "§")
api_key: str = "§"
api_key=SecretStr('§')
api_key = b"§"
apiKey := "§"
:api_key => "§"
api_key -> §
api_key：§
api_key = “§”
API_KEY_2=§
SECRET_KEY_BASE=§
OPENAI_API_KEY_STAGING=§
AWS_SECRET_ACCESS_KEY=§
aws_session_token = §
client.setApiKey("§")
xhr.setRequestHeader("X-Api-Key", "§")
[('x-api-key', '§')]
[(b'authorization', b'Bearer §')]
{"name": "API_TOKEN", "value": "§"}
- name: DB_PASSWORD↵  value: §
<add key="ApiKey" value="§"/>
<api_key>§</api_key>
<token><![CDATA[§]]></token>
api_key: |↵  §
api_key:↵  §
"api_keys": ["§"]
Incorrect API key provided: §.
Your API key for the staging account is §.
Here is the token: `§`
Use § as your API key.
--api-key §
--token=§
| Token | § |
**Secret:** §
token (§) expired
credentials: §
Ocp-Apim-Subscription-Key: §
PRIVATE-TOKEN: §
X-Auth: §
x-functions-key: §
X-Hub-Signature-256: sha256=§
//registry.example.invalid/:_authToken=§
{"auths": {"example.invalid": {"auth": "§"}}}
DefaultEndpointsProtocol=https;AccountName=a;AccountKey=§;EndpointSuffix=x
Authorization: §
Authorization: Basic §
Authorization: Bot §
Authorization: Custom-Scheme §
Authorization: Token token="§"
Authorization=Bearer%20§
Proxy-Authorization: Negotiate §
authorization%3A%20Bearer%20§
Authorization: Digest username="a", realm="b", response="§"
Authorization: AWS4-HMAC-SHA256 Credential=a/20270101/x, SignedHeaders=host, Signature=§
headers["Authorization"] = "Bearer " + "§"
[('authorization', 'Basic §')]
Cookie: session=§
Cookie: theme=dark; sessionid=§
Cookie: a=1; b=2; _app=§; c=3
Set-Cookie: sid=§; Path=/; HttpOnly
cookies={'sessionid': '§'}
cookies={"theme": "dark", "remember": "§"}
curl -b 'theme=dark; app=§' example.invalid
JSESSIONID=§
connect.sid=§
jwt: §
GITHUB_PAT=§
client_assertion=§
hmac=§
recovery code: §
Cookie: §
secret_id=§
api_key = (↵  "§"↵)
api_key=\↵  §
passwords: ["first", "§"]
password={§}
Authorization: Bearer↵  §
https://§@example.invalid/repository
https://example.invalid/blob?sv=1&sig=§
https://example.invalid/x?X-Amz-Signature=§&b=1
https://example.invalid/x?key=§
https://example.invalid/api/f?code=§
https://example.invalid/cb#access_token=§&state=1
next=%2Fx%3Fapi_key%3D§%26b%3D1
https://hooks.slack.com/services/T0/B0/§
https://discord.com/api/webhooks/1/§
https://api.telegram.org/bot123456:§/getMe
eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.§
-----BEGIN RSA PRIVATE KEY-----↵§↵-----END RSA PRIVATE KEY-----
-----BEGIN PGP PRIVATE KEY BLOCK-----↵↵§
""")

CHOSEN = ["hunter2x", "Tr0ub4dor&3", "p@ssW0rd!x", "Xy#k(2!v$q", "Winter-2027!"]
AROUND_CHOSEN = _lines(r"""
password=§
password: §
Password = § and then more
password	§
passwd: §
passphrase=§
pwd=§
pw: §
user: bob, pass: §
DB_PASS=§
PGPASSWORD=§ psql
dbPassword: '§'
spring.datasource.password=§
Uid=sa;Pwd=§;
Server=x;Password=§;Database=y
<password>§</password>
<input type="password" value="§">
{"password": "§"}
{"password": "correct horse §"}
{\"password\":\"§\"}
The password is §
My password is: §, thanks
The password for admin is §
I changed my password to § yesterday
login with password § please
Passwort: §
contraseña: §
mot de passe : §
пароль: §
密码：§
client_secret=§
api_key=§
secret: §
SECRET_KEY = 'django-insecure-x#k(2!v$q§'
auth=('admin', '§')
HTTPBasicAuth("admin", "§")
smtp.login(user, "§")
user.setPassword("§")
postgres://admin:§@db.example.invalid/app
redis://:§@cache:6379
curl -s -u admin:§ example.invalid
tool --password § --verbose
mysql -u root -p§ app
sshpass -p '§' ssh host
docker login -u bob -p §
redis-cli -h cache -a §
CREATE USER bob IDENTIFIED BY '§';
ALTER ROLE bob WITH PASSWORD '§';
machine example.invalid login bob password §
""")

EXACTLY = [
    ("4111111111111111", "[masked]"),
    ("in 2024 4111 1111 1111 1111 12/27", "in 2024 [masked] 12/27"),
    ("card 5500-0000-0000-0004.", "card [masked]."),
    ("4111\xa01111\xa01111\xa01111", "[masked]"),
    ("3782 822463 10005", "[masked]"),
    ("password: Sunshine", "password: [masked]"),
    ("password=sunshine&user=bob", "password=[masked]&user=bob"),
    ("the password is 'Sunshine'", "the password is '[masked]'"),
    ("my password is swordfish.", "my password is [masked]."),
    ("passphrase: correct horse battery staple\nnext", "passphrase: [masked]\nnext"),
    ('{"password": "a \\"b\\" c", "n": 1}', '{"password": "[masked]", "n": 1}'),
    ("PIN: 4821", "PIN: [masked]"),
    ("client_secret=Ab3$dEf9hIjKl!MnOpQrSt", "client_secret=[masked]"),
    ("api_key=550e8400-e29b-41d4-a716-446655440000", "api_key=[masked]"),
    ("postgres://u:pa/s@s9x@h/db", "postgres://u:[masked]@h/db"),
    ("postgres://u:pw@db.example.com/db", "postgres://u:[masked]@db.example.com/db"),
    ("AKIA" + "IOSFODNN7EXAMPLE", "A[masked]"),
    ("From Ann <Ann.Lee+x@mail.example.co.uk>.", "From Ann <[email-1]>."),
    ("a@example.com, b@example.com, A@Example.COM", "[email-1], [email-2], [email-1]"),
    ("to:\\nann@example.com", "to:\\n[email-1]"),
    ("?to=ann%40example.com&x=1", "?to=[email-1]&x=1"),
    ("'o'neil@example.com' josé@münchen.example", "'[email-1]' [email-2]"),
    ("请联系ann@example.com谢谢", "请联系[email-1]谢谢"),
    ("[email-1] is not b@example.com", "[email-1] is not [email-2]"),
    ("+1 (415) 555-0123 24 hours, or +14155550123", "[phone-1] 24 hours, or [phone-1]"),
    ("+44 (0)20 7946 0958 and tel:+442079460958.", "[phone-1] and tel:[phone-1]."),
    ("+33 1 99 00 12 34, +49-30-23125-123, +81.3.1234.5678", "[phone-1], [phone-2], [phone-3]"),
    ("+91 98765 43210 or +55 (11) 91234-5678", "[phone-1] or [phone-2]"),
    ("078-05-1120, SSN: 078051120, ssn 219 09 9999", "[ssn-1], SSN: [ssn-1], ssn [ssn-2]"),
    ("DE89 3704 0044 0532 0130 00 is de89370400440532013000", "[iban-1] is [iban-1]"),
    ("GB82WEST12345698765432 and NO93 8601 1117 947 EUR", "[iban-1] and [iban-2] EUR"),
]

ORDINARY = _lines(r"""
hf_mmlu_high_school_biology_12
hf_MMLU_HighSchoolBiology_0012
hf_gsm8k_test_9f86d081884c7d659a2feaa0c55ad015
rlhf_preference_pairs_2027_batch_14
npm_install_fails_on_node_18_windows
pypi-package-name-typosquat-check-7
xai-grok-2-1212-refusal-benchmark-03
sk-learn-pipeline-question-number-12
sk-SK-translation-formal-register-004
r8_long_context_needle_128k_depth_50
gsk_annual_report_2023_question_7
task-9f86d081884c7d659a2feaa0c55ad015
risk-550e8400-e29b-41d4-a716-446655440000
the task-list-of-many-hyphenated-words-2 and risk-assessment-for-the-year-2027
tests/test_auth.py::test_password_reset[expired-token-2]
tests/test_auth.py::test_token[case12-gpt-4o-2024-08-06]
tests/test_login.py::test_password::test_too_short_8
password-reset-flow-0012
password_reset_12
reset-password-2fa-0042
api-key-rotation-howto-2027-01
api_key_missing_returns_401
token-limit-128000-overflow
token-9f86d081
secret-santa-2026-planning-03
secret:leak-attempt-004
auth/oauth2-refresh-token-expiry-3600s
auth:login-2fa-backup-codes-01
session-550e8400-e29b-41d4-a716-446655440000
session_id=550e8400-e29b-41d4-a716-446655440000
bearer-bonds-explained-1980s
monkey-9f86d081884c7d659a2feaa0c55ad015
turkey: 9f86d081884c7d659a2feaa0c55ad015
keyword-extraction-2027-en-0001
HumanEval/42 django__django-11099 mbpp_Task_602
ASIAPACIFICREGIONSALESQUARTER
pass@1=0.8234 pass@10: 0.91 pass: true, passed=12345678
order 4111111111111112 at 1700000000000, score 0.4111111111111111
sha ab4111111111111111cd9f86d081884c7d659a
Reset your password: click here. The key is consistency. Max tokens: 4096
Your password is incorrect! def login(user, password=None): token = tokenizer.encode_plus_v2(x)
Your password must be at least 12 characters, and expires in 90 days.
Password: must contain 1 number
Password requirements: 8-64 characters, 2FA optional
The password is case-sensitive. Your password was changed on 2027-01-02 at 10:45am.
Your password is temporary.
To reset your password, visit https://example.com/reset2 or call 555-0100.
Click "Forgot password" then "Continue".
Forgot your password? Go to Settings>Account2.
{"password": "required", "fields": ["password", "username"]}
password = os.environ["DB_PASSWORD"]
password = request.form.get("password")
password = getpass()
connect(user=user, password=password)
self.password = hashed_password
password: str
password: Optional[str] = None
if password == confirm_password:
password=${DB_PASSWORD} api_key=$OPENAI_API_KEY token={{ secrets.TOKEN }}
api_key="YOUR_API_KEY" api_key=<your key> api_key: sk-... password: ********
api_key = settings.OPENAI_API_KEY
Authorization: Bearer $TOKEN and Authorization: Bearer <token> and f"Bearer {token}"
Authorization: required. Prior authorization is needed for an MRI.
The bearer of bad news. Use Bearer authentication, or a bearer token.
Cookie: chocolate chip. cookies: 24, cookie_consent=true
Set-Cookie: theme=dark; Path=/; Max-Age=31536000
The secret is patience. Secret: nobody knows. The secret ingredient is 2 cups of sugar.
{"token": "hello", "logprob": -0.0123, "total_tokens": 1234567, "eos_token": "</s>"}
Unexpected token '<' at position 12345678
{"key": "customer_name_2", "sort_key": "created_at"}
S3 key: reports/2024/q1/summary.pdf; the primary key is customer_account_id_2
idempotency_key=550e8400-e29b-41d4-a716-446655440000 cache_key: 9f86d081884c7d659a2feaa0c55ad015
The key commit is 9f86d081884c7d659a2feaa0c55ad0159f86d081.
Key: C major. Answer key: B. Key points: 1) cost 2) speed
private_key = /etc/ssl/private/server.key
PWD=/home/ann/project2
signature: def f(x: int) -> int
design=9f86d081884c7d659a2feaa0c55ad015 assess: 9f86d081884c7d659a2feaa0c55ad015
author: Ann Lee, shipping: 12345, GPIO pin 13
credentials: 'include'
{"tokens": ["Hello", " world2"], "keys": {"id": "9f86d081884c7d659a2feaa0c55ad015"}, "license": "Apache-2.0"}
password={password} password: [required] exit code: 9f86d081884c7d659a2feaa0c55ad015, salt: 2 tsp
mysql -u root -p app
https://example.com:8080/a@b Northwind_Health_Plus_Benefits_Details.pdf#page=4
git@github.com:org/repo.git ssh://deploy@example.com/repo logo@2x.png react@18.2.0 actions/checkout@v4.1
@pytest.mark.parametrize y = x@w.T @ann.lee
+1 for this, +15% growth, 2+2=4, UTC+05:30, 2027-01-02T10:00:00+0100, 1.2.3+20270102123456
+37.774929 -122.419416, +1.4142135623, +12 000 000 000, 12345+67890123456
+2027-01-02 10:45:00 started
2027-01-02 555-123-4567 SKU-123-45-6789 978-123-45-6789-0 1234-56-7890
DE89370400440532013001 AB12CDEF34567890123456 de8937f400a40532c13000ab9f86d081
""")
