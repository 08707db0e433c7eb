package worktree

import (
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

var (
	sectionHeader = regexp.MustCompile(`^\s*\[([^\]]*)\]`)
	originSection = regexp.MustCompile(`^\s*(?i:remote\s+"(?-i:origin)"|remote\.origin)\s*$`)
	urlSetting    = regexp.MustCompile(`^\s*(?i:url)\s*=(.*)`)

	// A remote is a URL, or is spelt as for scp. One letter before the colon is a Windows drive.
	urlRemote = regexp.MustCompile(`^(?i)[a-z][a-z0-9+.-]*://(?:[^?#]*@)?(` + hostPattern + `)(?::\d*)?/([^?#@]+)(?:[?#][^@]*)?$`)
	scpRemote = regexp.MustCompile(`^(?i)(?:[^/]*@)?(` + hostPattern + `):(/?[^/:?#@][^:?#@]*)$`)
)

const hostPattern = `[a-z0-9][a-z0-9._-]+|\[[0-9a-f:.]+\]`

// respellings bring together the addresses under which some services offer one repository over SSH and over HTTPS.
var respellings = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	// GitHub, GitLab, Bitbucket and Azure DevOps have a second host for SSH.
	{regexp.MustCompile(`^(?:www|ssh|altssh)\.([^/.]+\.)`), "$1"},
	// Azure DevOps has these two forms for SSH, and two more for HTTPS.
	{regexp.MustCompile(`^(?:dev\.azure|vs-ssh\.visualstudio)\.com/v3/`), "dev.azure.com/"},
	{regexp.MustCompile(`^([^/.]+)\.visualstudio\.com/(?:DefaultCollection/)?`), "dev.azure.com/$1/"},
	{regexp.MustCompile(`/_git/`), "/"},
	// Bitbucket Data Center puts scm before the project over HTTPS.
	{regexp.MustCompile(`^([^/]+)/(?:[^/]+/)?scm/([^/]+/[^/]+)$`), "$1/$2"},
}

// originURL returns the first URL of the remote "origin" in the text of git's configuration. That is the one which git fetches from.
func originURL(config string) string {
	inOrigin := false
	for line := range strings.Lines(config) {
		if header := sectionHeader.FindStringSubmatch(line); header != nil {
			inOrigin, line = originSection.MatchString(header[1]), line[len(header[0]):]
		}
		if setting := urlSetting.FindStringSubmatch(line); inOrigin && setting != nil {
			return configValue(setting[1])
		}
	}
	return ""
}

// configValue takes the quotes and the comment off a value.
func configValue(text string) string {
	var value strings.Builder
	quoted := false
	for _, r := range text {
		if !quoted && (r == '#' || r == ';') {
			break
		}
		if r == '"' {
			quoted = !quoted
		} else {
			value.WriteRune(r)
		}
	}
	return strings.TrimSpace(value.String())
}

// hostAndPath leaves out all of a remote that differs between its spellings or may be a credential: the scheme, user, password, port and query.
// It returns "" for a folder on this machine, and for an address in which a password cannot be told from the rest.
// Clusters store the result, so it must never change for the same remote.
func hostAndPath(remote string) string {
	if strings.HasPrefix(strings.ToLower(remote), "file:") {
		return ""
	}
	parts := urlRemote.FindStringSubmatch(remote)
	if parts == nil && !strings.Contains(remote, "://") {
		parts = scpRemote.FindStringSubmatch(remote)
	}
	if parts == nil {
		return ""
	}
	path, err := url.PathUnescape(parts[2])
	if err != nil || strings.ContainsFunc(path, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return ""
	}
	origin := strings.ToLower(parts[1]) + "/" + strings.Trim(strings.TrimSuffix(strings.TrimRight(path, "/"), ".git"), "/")
	for _, respelling := range respellings {
		origin = respelling.pattern.ReplaceAllString(origin, respelling.replacement)
	}
	return origin
}
