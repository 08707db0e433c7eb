package credential

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// naming says what gives a value its name. The same name can mean one thing in a program's settings, and another in an API.
type naming int

const (
	// setting is an environment variable, a flag, or a key of a ConfigMap or of a file.
	setting naming = iota
	// field is a field of a custom resource, or an annotation.
	field
)

// endings are the last words of the names of credentials, in lower case and with nothing between them, since PGPASSWORD has no separator.
var endings = []string{
	"password", "passwd", "passphrase", "requirepass", "token", "secret", "authorization",
	"apikey", "accesskey", "secretkey", "privatekey", "accountkey", "authkey", "encryptionkey", "licensekey", "masterkey", "sharedkey", "signingkey",
}

var passwordEndings = []string{"password", "passphrase", "requirepass"}

// shortEndings count only as words of their own, after another: DB_PASS is a credential, and BYPASS and PWD are none.
var shortEndings = regexp.MustCompile(`(?i:[_.-](pass|pwd))$|[a-z](Pass|Pwd)$`)

// secretKinds are the words before "secret" that make it the name of a Secret object, as in existingSecret.
var secretKinds = map[naming][]string{
	setting: {"existing", "pull", "tls", "ssl", "cert", "certificate"},
	field: {
		"existing", "pull", "tls", "ssl", "cert", "certs", "certificate", "ca", "auth", "config", "configuration",
		"credential", "credentials", "creds", "key", "keys", "password", "token", "user",
	},
}

// reference matches a value that only says where the credential is: $(NAME), ${NAME}, $NAME or a template.
var reference = regexp.MustCompile(`^(\$\([\w.-]+\)|\$\{[\w.:-]+\}|\$[A-Z_]+|\{\{.*\}\})$`)

// switches are the values of a name such as USE_TOKEN.
var switches = []string{"", "true", "false", "yes", "no", "on", "off", "0", "1", "none", "null", "enabled", "disabled"}

func isCredentialName(name string) bool {
	letters := strings.Map(lowerLetter, name)
	return hasEnding(letters, endings) || hasEnding(letters, []string{"pass", "pwd"}) && shortEndings.MatchString(name)
}

func isCredential(name string, kind naming, value string) bool {
	if !isCredentialName(name) {
		return false
	}
	value = strings.TrimSpace(value)
	return !slices.Contains(switches, strings.ToLower(value)) && !reference.MatchString(value) && !namesSecret(strings.Map(lowerLetter, name), kind, value)
}

func namesSecret(letters string, kind naming, value string) bool {
	before, isSecret := strings.CutSuffix(letters, "secret")
	// Some programs take a Secret as NAMESPACE/NAME.
	name := value[strings.IndexByte(value, '/')+1:]
	isOfKind := hasEnding(before, secretKinds[kind]) || strings.Contains(before, "existing")
	return isSecret && isOfKind && len(validation.IsDNS1123Subdomain(name)) == 0
}

func hasEnding(text string, endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(text, ending) })
}

// lowerLetter is for strings.Map, and drops all but letters.
func lowerLetter(r rune) rune {
	switch {
	case 'a' <= r && r <= 'z':
		return r
	case 'A' <= r && r <= 'Z':
		return r - 'A' + 'a'
	}
	return -1
}
