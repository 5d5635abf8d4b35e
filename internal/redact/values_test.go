package redact

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"regexp"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

func TestALearnedValueIsMaskedInEachOfItsForms(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		t.Cleanup(Forget)
		secret := rapid.StringMatching(`Q[!-~ ]{4,40}7`).Draw(t, "secret")
		around := rapid.StringMatching(`[a-z]{0,5}`).Draw(t, "around")
		Learn(secret)
		quoted, _ := json.Marshal(secret)
		for _, form := range []string{secret, string(quoted[1 : len(quoted)-1]), base64.StdEncoding.EncodeToString([]byte(around + secret + around))} {
			if got := Text("saw " + form + " there\n"); got != "saw [redacted] there\n" {
				t.Fatalf("%q became %q", form, got)
			}
		}
	})
}

func TestWhatALearnedValueTakesWithIt(t *testing.T) {
	t.Cleanup(Forget)
	Learn("shop", "true", "ab", "kube-system", "worker", "a-long-secret-that-gets-cut-short", "user: app\nlogin: canary-Vq7x2\n")
	for text, want := range map[string]string{
		"shop and shopping, true, ab, kube-system":               "[redacted] and shopping, true, ab, kube-system",
		`run "x a-long-secret-that-g"...`:                        `run "x [redacted]"...`,
		"only canary-Vq7x2 for user: app":                        "only [redacted] for user: app",
		"2026-01-02T03:04:05+0000 host worker[1]: worker starts": "2026-01-02T03:04:05+0000 host worker[1]: [redacted] starts",
		"auth c2hvcA==": "auth [redacted]",
	} {
		if got := Text(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSecretsAreFoundInScriptsAndFiles(t *testing.T) {
	const canary = "canary-Vq7x2"
	for _, text := range []string{
		"migrate --db-password X", "migrate --db-password \\\n  'X'", "DB_PASS=X migrate", `export API_KEY="X"`, "password = X",
		"curl -u me:X https://a", `curl -H "Authorization: Bearer X" a`, "psql postgres://me:X@db/a", "mysql -u me -pX a",
		"kubectl create secret generic db --from-literal=login=X", `kubectl create secret generic db --from-literal "login=X"`,
		`kubectl patch secret db -p '{"stringData":{"login":"X"}}'`, `kubectl patch secret db -p "{\"stringData\":{\"login\":\"X\"}}"`,
		"cd /\nkubectl apply -f - <<'EOF'\nkind: Secret\ndata: {login: " + base64.StdEncoding.EncodeToString([]byte(canary)) + "}\nEOF\necho done",
		"a: &a X\nenv: [{name: DB_PASSWORD, value: *a}]", "args: [--token, X]", "keys: [{name: one, secret: X}]", `{"clientSecret":"X"}`,
		`kubectl patch secret db -p '{"data":{"login":"` + base64.StdEncoding.EncodeToString([]byte(canary)) + `"}}'`, `authorization = ["Bearer X"]`,
		"{path: /root/.pgpass, content: 'db:5432:app:me:X'}", "echo X | docker login --password-stdin", "etcdctl user add root:X", "ALTER USER me PASSWORD 'X'",
		"htpasswd -b /etc/users me X", "redis-cli -a X ping", "SECRET_KEY_BASE=X", "PASS=X", "args: [--requirepass, X]", "app:X@tcp(db)/app",
		"{kind: Secret, stringData: {login: ab,X}}", "kind: Secret\nstringData:\n  login: !X\n",
		"the old password: X is gone", "a line\npassword: X\nno YAML", "data:\n  app.yaml: |\n    db: {password: X}\n",
	} {
		if found := InText(regexp.MustCompile(`X\b`).ReplaceAllString(text, canary)); !slices.Contains(found, canary) {
			t.Errorf("%q gives %q", text, found)
		}
	}
	for _, text := range []string{
		`join --token "$TOKEN"`, "--token-file /etc/token", "--anonymous-auth=false", "kubeadm token create --print-join-command", "password=$(cat /a)",
		"kubectl get secret canary", "tolerations: [{key: node-role.kubernetes.io/control-plane}]", "secret: {secretName: certificates}",
		"kubectl create configmap a --from-literal=bird=yellow", "stringData: {login: '${LOGIN}'}", "login --password-stdin --verbose",
		"existingSecret: etcd-certs", "TOPOLOGY_KEY=kubernetes.io/hostname", "TOKEN_TTL=1h30m", "{kind: Secret, stringData: {username: shop, host: db.shop.svc}}",
		"failed to fetch token: Unauthorized", "cat <<EOF\npassword: $PASSWORD\nEOF",
	} {
		if found := InText(text); len(found) > 0 {
			t.Errorf("%q gives %q", text, found)
		}
	}
}

func TestObjectsKeepTheirNamesAndStillParse(t *testing.T) {
	t.Cleanup(Forget)
	Learn("Killing")
	got := Objects([]byte("items:\n- {reason: Killing, message: Killing it, env: [{name: DB_PASSWORD, value: 'a: b'}]}\n"))
	var list struct {
		Items []struct {
			Reason, Message string
			Env             []struct{ Name, Value string }
		}
	}
	if err := yaml.Unmarshal(got, &list); err != nil {
		t.Fatal(err)
	}
	if item := list.Items[0]; item.Reason != "Killing" || item.Message != Mask+" it" || item.Env[0].Value != Mask {
		t.Errorf("got %s", got)
	}
}

func TestFieldsMasksACopyAndSparesNames(t *testing.T) {
	t.Cleanup(Forget)
	Learn("worker")
	type inner struct {
		Name  string
		Error string `redact:"text"`
	}
	type outer struct {
		Said   map[string]*string
		Nodes  []inner  `redact:"name"`
		Missed []string `redact:"cause"`
	}
	value := outer{map[string]*string{"worker": new("worker")}, []inner{{"worker", "worker"}}, []string{"worker.log: no worker"}}
	before, _ := json.Marshal(value)
	got, _ := json.Marshal(Fields(value))
	const want = `{"Said":{"worker":"[redacted]"},"Nodes":[{"Name":"worker","Error":"[redacted]"}],"Missed":["worker.log: no [redacted]"]}`
	if after, _ := json.Marshal(value); string(got) != want || string(after) != string(before) {
		t.Errorf("got %s, and the value is now %s", got, after)
	}
}

func TestTheNameOfASecretInALogIsNotLearned(t *testing.T) {
	if got := InText(`"already exists" Cluster="shop-eu-west-prod/shop" Secret="shop-eu-west-prod/shop-7k2xq" err="no"`); len(got) > 0 {
		t.Errorf("learned %q", got)
	}
	for _, line := range []string{`Secret="Zm9v/YmFyQg"`, `SECRET="open/sesame"`, `clientSecret="open/sesame"`, `Secret="open-sesame"`} {
		if len(InText(line)) == 0 {
			t.Errorf("%s has no secret", line)
		}
	}
}
