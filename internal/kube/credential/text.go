package credential

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// stems are looked for first, since a regular expression is slow on a large file. The name of every credential has one.
var stems = []string{"pass", "pwd", "token", "secret", "key", "authorization"}

var (
	// valueAfterName matches what follows the name in name=value, name: value, "name":"value", --name value, and an entry of env.
	valueAfterName = regexp.MustCompile(`^(["']?[ \t]*=[ \t]*|["']?:[ \t]+|["']:|["']?,?\s*["']?value["']?:[ \t]*|[ \t]+)` +
		`("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s&;"'{\[|>][^\s&;"']*)`)
	// valueBelow matches what follows a key of YAML whose value starts on the next line, and valueInElement the name of an XML element.
	valueBelow     = regexp.MustCompile(`^["']?:[ \t]*([|>][-+\d]*)?[ \t]*(?:#.*)?\r?\n`)
	valueInElement = regexp.MustCompile(`^(?:\s[^<>]*)?>\s*([^<\s][^<]*?)\s*</([\w.-]+)>`)
	// startsCollection matches a line of YAML that is no plain value, and isCode a word that is more likely part of a program than a password.
	startsCollection = regexp.MustCompile(`^(-(\s|$)|[{\[#&*!]|[^"'\n].*:(\s|$)|["'].*["']:(\s|$))`)
	isCode           = regexp.MustCompile(`^([$<\\]|#\{)|,$`).MatchString
	// login matches a URL with a password, and the same in the address of a MySQL server.
	login       = regexp.MustCompile(`://[^\s/:@"']*:([^\s"'/][^\s"']*?)@[^\s@/"']*(?:[\s/"']|$)|^\w+:(\S+)@(?:tcp|unix)\(`)
	portAndPath = regexp.MustCompile(`^\d+/`)
	privateKey  = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END|$)`)
	// encodedKey matches PEM in base64, as a kubeconfig has it.
	encodedKey = regexp.MustCompile(encodedPEMStart + `[A-Za-z0-9+/]+=*`)
)

const encodedPEMStart = "LS0tLS1CRUdJTi"

// inText finds the credentials in a string, which may be a flag, a URL or a whole file.
func inText(text string) []string {
	found := privateKeysIn(text)
	if !strings.ContainsAny(text, "=: ") {
		return found
	}
	for line := range strings.Lines(text) {
		if strings.Contains(line, "@") {
			found = append(found, loginsIn(line)...)
		}
	}
	lower := []byte(text)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] = b - 'A' + 'a'
		}
	}
	for _, stem := range stems {
		for end := 0; ; {
			i := bytes.Index(lower[end:], []byte(stem))
			if i < 0 {
				break
			}
			start := len(strings.TrimRightFunc(text[:end+i], isInName))
			end = len(text) - len(strings.TrimLeftFunc(text[end+i:], isInName))
			found = append(found, valuesOf(text, start, end)...)
		}
	}
	return found
}

func isInName(r rune) bool {
	return lowerLetter(r) >= 0 || '0' <= r && r <= '9' || strings.ContainsRune("_.-", r)
}

// valuesOf returns what a text gives to the name between two offsets, if that is a credential.
func valuesOf(text string, start, end int) []string {
	name := text[start:end]
	if !isCredentialName(name) {
		return nil
	}
	margin := marginBefore(text[:start])
	if value, isApart := valueApart(margin, name, text[end:]); isApart {
		return slices.DeleteFunc([]string{value}, func(value string) bool { return !isCredential(name, setting, value) })
	}
	match := valueAfterName.FindStringSubmatch(text[end:])
	if match == nil {
		return nil
	}
	separator, value := match[1], unquoted(match[2])
	isFlagAndWord := strings.HasPrefix(name, "--") && !strings.HasPrefix(value, "-")
	// A line of two words is a setting too, as in redis.conf. Scripts have many such lines, so only a password counts there.
	isLineOfTwo := strings.TrimSpace(margin) == "" && endsLine(text[end+len(match[0]):]) && strings.Contains(text, "\n") &&
		hasEnding(strings.Map(lowerLetter, name), passwordEndings) && !isCode(value)
	if strings.TrimSpace(separator) == "" && !isFlagAndWord && !isLineOfTwo || !isCredential(name, setting, value) {
		return nil
	}
	// A value with no quotes may have spaces in it, if it has the line to itself.
	before := strings.TrimRight(text[:start], " \t")
	if value != match[2] || before != "" && !strings.HasSuffix(before, "\n") {
		return []string{value}
	}
	rest, _, _ := strings.Cut(text[end+len(separator):], "\n")
	return slices.Compact([]string{value, strings.TrimSpace(rest)})
}

// marginBefore returns the spaces, dashes and quotes that end a text's last line, with the byte before them if that is on the line too.
// It looks no further back, since a large JSON file may be all one line.
func marginBefore(text string) string {
	rest := strings.TrimRightFunc(text, func(r rune) bool { return r != '\n' && (unicode.IsSpace(r) || strings.ContainsRune(`-"'`, r)) })
	return strings.TrimPrefix(text[max(len(rest)-1, 0):], "\n")
}

func endsLine(rest string) bool {
	rest = strings.TrimLeft(rest, " \t\r;")
	return rest == "" || rest[0] == '\n'
}

// valueApart returns the content of an XML element, or the lines beneath a key of YAML. margin and rest stand before and after the name.
// It reports false if the name is neither, and gives an empty value for a map, a list or a script.
func valueApart(margin, name, rest string) (value string, isApart bool) {
	if strings.HasSuffix(margin, "<") {
		if match := valueInElement.FindStringSubmatch(rest); match != nil && match[2] == name {
			return match[1], true
		}
		return "", true
	}
	match := valueBelow.FindStringSubmatch(rest)
	if match == nil || strings.Trim(margin, ` -"'`) != "" {
		return "", false
	}
	below, size := rest[len(match[0]):], 0
	for line := range strings.Lines(below) {
		if strings.TrimSpace(line) != "" && len(line)-len(strings.TrimLeft(line, " ")) <= len(strings.TrimRight(margin, `"'`)) {
			break
		}
		size += len(line)
	}
	value = strings.TrimSpace(below[:size])
	isScript := slices.ContainsFunc(strings.Split(value, "\n")[1:], func(line string) bool { return len(strings.Fields(line)) > 1 })
	if isScript || match[1] == "" && startsCollection.MatchString(value) {
		return "", true
	}
	return unquoted(value), true
}

func unquoted(value string) string {
	if plain, err := strconv.Unquote(value); err == nil {
		return plain
	}
	return strings.Trim(value, `"'`)
}

func loginsIn(line string) []string {
	var found []string
	for _, match := range login.FindAllStringSubmatch(line, -1) {
		if password := match[1] + match[2]; !portAndPath.MatchString(password) && !reference.MatchString(password) {
			found = append(found, password)
		}
	}
	return found
}

// privateKeysIn returns the body of each key, since its first and last lines are the same in all of them.
func privateKeysIn(text string) []string {
	var found []string
	if strings.Contains(text, "PRIVATE KEY") {
		for _, match := range privateKey.FindAllStringSubmatch(text, -1) {
			if body := strings.TrimSpace(match[1]); body != "" {
				found = append(found, body)
			}
		}
	}
	if strings.Contains(text, encodedPEMStart) {
		for _, encoded := range encodedKey.FindAllString(text, -1) {
			if plain, _ := base64.StdEncoding.DecodeString(encoded); privateKey.Match(plain) {
				found = append(found, encoded)
			}
		}
	}
	return found
}
