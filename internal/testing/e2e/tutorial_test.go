package e2e

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var (
	savedFile    = regexp.MustCompile("(?s)^Save this as `([^`]+)`:\n\n```yaml\n(.*)```$")
	exitComment  = regexp.MustCompile(`# exit (\d+)$`)
	variableText = regexp.MustCompile(`\.\.\.|\[\d+:\d+\]|\b\d+s\b| +`)
)

// The tutorial is played from its page, from top to bottom.
func TestTutorial(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	for _, step := range quoted(t, "docs/tutorial.md", "(?s)((?:Save this as `[^`]+`:\n\n```yaml|```console)\n.*?```)") {
		if file := savedFile.FindStringSubmatch(step); file != nil {
			s.write(file[1], file[2])
		} else {
			s.playTranscript(strings.TrimSuffix(strings.TrimPrefix(step, "```console"), "\n```"))
		}
	}
}

// playTranscript runs each command that follows a "$". It must print the lines beneath it, and exit with 0 or as its comment says.
func (s *sandbox) playTranscript(transcript string) {
	s.t.Helper()
	for _, exchange := range strings.Split(strings.ReplaceAll(transcript, "\\\n", ""), "\n$ ")[1:] {
		lines := strings.Split(exchange, "\n")
		var code string
		if match := exitComment.FindStringSubmatch(lines[0]); match != nil {
			code = match[1]
		}
		want, err := strconv.Atoi(cmp.Or(code, "0"))
		check(s.t, err)
		ran := s.shell(lines[0]).expect(s.t, want)
		for _, line := range lines[1:] {
			if !shownAs(line).MatchString(ran.stdout + ran.stderr) {
				s.t.Errorf("%s does not print %q, but\n%s%s", lines[0], line, ran.stdout, ran.stderr)
			}
		}
	}
}

// shownAs matches a line of a transcript, in which "..." is any text, and times and the widths of columns vary.
func shownAs(line string) *regexp.Regexp {
	parts := variableText.Split(line, -1)
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	return regexp.MustCompile(strings.Join(parts, ".*"))
}
