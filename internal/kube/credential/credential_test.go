package credential

import (
	"slices"
	"testing"

	"sigs.k8s.io/yaml"
)

func parse(t *testing.T, text string) any {
	t.Helper()
	var v any
	if err := yaml.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func TestCredentialsAreFound(t *testing.T) {
	const want = "hunter2"
	for _, text := range []string{
		`env: [{name: DB_PASSWORD, value: hunter2}]`,
		`env: [{name: PGPASSWORD, value: hunter2}]`,
		`env: [{name: DB_PASS, value: hunter2}]`,
		`env: [{name: AUTH_SECRET, value: hunter2}]`,
		`env: [{name: AWS_SECRET_ACCESS_KEY, value: hunter2}]`,
		`env: [{name: API_KEY_2, value: {$default: hunter2}}]`,
		`env: [{name: TOKEN, value: {$regex: ['.+', hunter2]}}]`,
		`env: [{name: JAVA_OPTS, value: -Xmx1g -Ddb.password=hunter2 -Da=b}]`,
		`args: [--api-key=hunter2]`,
		`args: [--token, hunter2]`,
		`command: [sh, -c, "run --password hunter2 && sleep 1"]`,
		`data: {admin-password: hunter2}`,
		`data: {app.properties: "user=a\ndb.password = hunter2\n"}`,
		`data: {config.yaml: "db:\n  password: 'hunter2'\n"}`,
		`data: {config.json: '{"a":1,"clientSecret":"hunter2"}'}`,
		`data: {values: "env:\n- name: DB_PASSWORD\n  value: hunter2\n"}`,
		`data: {config.yaml: {$yaml: {db: {password: hunter2}}}}`,
		`data: {a.env: {$lines: [{text: TOKEN=hunter2}]}}`,
		`spec: {oidc: {clientSecret: hunter2}}`,
		`spec: {licenseKey: hunter2}`,
		`spec: {url: "postgres://app:hunter2@db:5432/shop"}`,
		`spec: {url: "redis://:hunter2@cache"}`,
		`spec: {url: "https://example.com/hook?token=hunter2&a=b"}`,
		`spec: {dsn: "app:hunter2@tcp(db:3306)/shop"}`,
		`spec: {pem: "-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----\n"}`,
		`data: {a.yaml: "db:\n  password: >-\n    hunter2\n  host: a\n"}`,
		`data: {a.yaml: "- password: |\n    hunter2\n  host: a\n"}`,
		`data: {a.yaml: "password: # rotated\r\n  'hunter2'\r\nhost: a"}`,
		`data: {a.xml: "<db><password type=\"plain\">hunter2</password></db>"}`,
		`data: {redis.conf: "port 6379\nrequirepass hunter2\n"}`,
		`[{op: replace, path: /spec/password, value: hunter2}]`,
	} {
		if got := In(parse(t, text)); !slices.Contains(got, want) {
			t.Errorf("%s: found %q", text, got)
		}
	}
}

func TestOrdinaryValuesAreNoCredentials(t *testing.T) {
	for _, text := range []string{
		`env: [{name: TOKEN_TTL, value: "3600"}, {name: KEY_PREFIX, value: shop}, {name: PWD, value: /srv}, {name: BYPASS, value: cache}]`,
		`env: [{name: USE_TOKEN, value: "true"}, {name: PASSWORD, value: $(FROM_SECRET)}, {name: PASSWORD_FILE, value: /run/password}]`,
		`env: [{name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}]`,
		`spec: {automountServiceAccountToken: false, volumes: [{name: token, secret: {secretName: login}}]}`,
		`spec: {existingSecret: login, imagePullSecret: registry, tlsSecret: web-tls, credentialsSecret: cloud, existingAdminSecret: admin}`,
		`spec: {data: [{secretKey: user, remoteRef: {key: db}}]}`,
		`args: [--use-token, --verbose, --token-file=/run/token, --tls-secret=kube-system/web]`,
		`metadata: {labels: {token: blue}, annotations: {example.com/auth-secret: basic-auth}}`,
		`spec: {image: "registry.example:5000/token:1@sha256:abc", url: "https://example.com:8443/@me", git: "git@example.com:a/b"}`,
		`spec: {arn: "arn:aws:secretsmanager:eu-west-1:1:secret:db", url: "postgres://app:$(PASSWORD)@db"}`,
		`data: {a.yaml: "secret:\n  - a\ntoken:\nhost: a\npassword:\n  # none\n  file: /a\n", a.xml: "<token><ttl>5</ttl></token><password/>"}`,
		`data: {nginx.conf: "proxy_pass http://web;\n", notes: "the token expires\npassword must change\n", title: token expired}`,
		`data: {a.sh: "create_secret app\ncheck_password \"$1\"\nusage: x <token> file </tmp/a\n", a.py: "if token:\n  use(token)\n"}`,
		`data: {a.conf: "password \"#{ENV['A']}\"\ntoken 3000\n", a.sql: "id int,\n  password text,\n"}`,
		`data: {a.yaml: "secret:\n  display name: a\nget-token: |\n  set -e\n  cat /run/a\n"}`,
		`data: {ca.crt: "-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----\n", a.yaml: "token:\n  ttl: 5\nkey: a\n"}`,
	} {
		if got := In(parse(t, text)); len(got) > 0 {
			t.Errorf("%s: found %q", text, got)
		}
	}
}

func TestValueThatMovesToASecretIsACredential(t *testing.T) {
	before := parse(t, `containers: [{name: app, env: [{name: A, value: plain}, {name: B, value: hidden}, {name: C, value: shared}]}]`)
	after := parse(t, `containers: [{name: app, env: [{name: B, valueFrom: {secretKeyRef: {name: s}}}, {name: C, valueFrom: {configMapKeyRef: {name: c}}}]}]`)
	if got := Moved(before, after); !slices.Equal(got, []string{"hidden"}) {
		t.Errorf("found %q", got)
	}
}
