package kubelet

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The words that, as an image's tag or a part of its path, choose what its container does.
const (
	slow        = "slow"
	forever     = "forever"
	unready     = "unready"
	fail        = "fail"
	failOnce    = "fail-once"
	crash       = "crash"
	crashAfter  = "crash-after"
	oom         = "oom"
	missing     = "missing"
	rateLimited = "rate-limited"
	flakyPull   = "flaky-pull"
	linger      = "linger"
)

var (
	plainWord = regexp.MustCompile(`^(?:` + strings.Join([]string{forever, unready, fail, failOnce, crash, oom, missing, rateLimited}, "|") + `)$`)
	timedWord = regexp.MustCompile(`^(` + strings.Join([]string{slow, crashAfter, flakyPull, linger}, "|") + `)-(\d{1,6})$`)
	reference = regexp.MustCompile(`^((?:[a-zA-Z0-9.-]+(?::\d+)?/)?` + pathPart + `(?:/` + pathPart + `)*)(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?$`)
)

const pathPart = `[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*`

// An image is a parsed reference and the behaviour that it names.
type image struct {
	written    string
	repository string // in full, as containerd reports it; empty if the reference is invalid
	suffix     string // tag and digest
	word       string
	delay      time.Duration
}

func parseImage(written string) image {
	img := image{written: written}
	match := reference.FindStringSubmatch(written)
	if match == nil {
		return img
	}
	img.repository, img.suffix = fullRepository(match[1]), match[2]+match[3]
	if img.suffix == "" {
		img.suffix = ":latest"
	}
	for part := range strings.FieldsFuncSeq(match[1]+match[2], func(r rune) bool { return r == '/' || r == ':' }) {
		if plainWord.MatchString(part) {
			img.word, img.delay = part, 0
		} else if timed := timedWord.FindStringSubmatch(part); timed != nil {
			seconds, _ := strconv.Atoi(timed[2]) // The pattern admits only numbers.
			img.word, img.delay = timed[1], time.Duration(seconds)*time.Second
		}
	}
	return img
}

func fullRepository(name string) string {
	switch host, _, nested := strings.Cut(name, "/"); {
	case !nested:
		return "docker.io/library/" + name
	case host == "localhost" || strings.ContainsAny(host, ".:"):
		return name
	default:
		return "docker.io/" + name
	}
}

func (i image) full() string { return i.repository + i.suffix }

func (i image) id() string {
	if _, digest, pinned := strings.Cut(i.suffix, "@"); pinned {
		return i.repository + "@" + digest
	}
	return fmt.Sprintf("%s@sha256:%x", i.repository, sha256.Sum256([]byte(i.full())))
}

// pullError is what containerd says when pulls have been tried for that long, or "" if the pull works.
func (i image) pullError(tried time.Duration) string {
	unpack := fmt.Sprintf("failed to pull and unpack image %q: ", i.full())
	resolve := fmt.Sprintf("failed to resolve reference %q: ", i.full())
	switch {
	case i.word == missing, i.word == flakyPull && tried < i.delay:
		return "rpc error: code = NotFound desc = " + unpack + resolve + i.full() + ": not found"
	case i.word == rateLimited:
		return unpack + "failed to copy: httpReadSeeker: failed open: unexpected status code: 429 Too Many Requests" +
			" - Server message: toomanyrequests: You have reached your pull rate limit."
	default:
		return ""
	}
}
