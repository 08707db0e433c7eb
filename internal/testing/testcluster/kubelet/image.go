package kubelet

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"time"

	"kpatch.io/kpatch/internal/testing/testcluster/behaviour"
)

var reference = regexp.MustCompile(`^((?:[a-zA-Z0-9.-]+(?::\d+)?/)?` + pathPart + `(?:/` + pathPart + `)*)(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?$`)

const pathPart = `[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*`

// An image is a parsed reference and the behaviour that it names.
type image struct {
	written    string
	repository string // in full, as containerd reports it; empty if the reference is invalid
	suffix     string // tag and digest
	behaviour.Behaviour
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
	img.Behaviour = behaviour.Of(match[1] + match[2])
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

// fault says why an invalid reference is one.
func (i image) fault() string {
	if !reference.MatchString(strings.ToLower(i.written)) {
		return "invalid reference format"
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(fullRepository(i.written), "docker.io/"), ":")
	return "invalid reference format: repository name (" + name + ") must be lowercase"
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
	case i.Absent(tried):
		return "rpc error: code = NotFound desc = " + unpack + resolve + i.full() + ": not found"
	case i.Word == behaviour.RateLimited:
		tag := strings.TrimLeft(i.suffix, ":@")
		return unpack + resolve + "pulling from host registry.test failed with status code [manifests " + tag + "]: 429 Too Many Requests"
	default:
		return ""
	}
}
