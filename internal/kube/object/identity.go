package object

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"kpatch.io/kpatch/internal/kube/fields"
)

const maxSlugLength = 40

var (
	generatedManager = regexp.MustCompile(`^kpatch-[a-z0-9-]+-[0-9a-f]{8}$`)
	notSlug          = regexp.MustCompile(`[^a-z0-9]+`)
	manifestSuffix   = regexp.MustCompile(`\.(ya?ml|json)(#\d+)?$`)
	repeatNumber     = regexp.MustCompile(`#\d+$`)
)

// Identity says which patch a change belongs to. The manager decides; the name is for people.
type Identity struct {
	Name    string
	Manager string
	// Explicit is set when the user chose the name, rather than kpatch.
	Explicit bool
	// seed is what the manager was generated from, if it was.
	seed string
}

// UUID returns the version 5 UUID of a text. Clusters store what comes of it, so it must never change.
func UUID(text string) uuid.UUID {
	return uuid.NewSHA1(uuid.NewSHA1(uuid.NameSpaceDNS, []byte("kpatch.io")), []byte(text))
}

// ShortHash returns twelve digits of the UUID of a value's JSON.
func ShortHash(v any) string {
	return strings.ReplaceAll(UUID(fields.JSON(v)).String(), "-", "")[:12]
}

// Named returns the identity for a name that the user chose. A generated manager stands for itself.
func Named(name string) Identity {
	if IsGenerated(name) {
		return ManagedBy(name)
	}
	identity := Derived(name, name)
	identity.Explicit = true
	return identity
}

// ManagedBy returns the identity of a patch that uses the given field manager.
func ManagedBy(manager string) Identity {
	return Identity{Name: manager, Manager: manager, Explicit: true}
}

// Derived returns the identity generated from seed, and shown as name.
func Derived(name, seed string) Identity {
	slug := manifestSuffix.ReplaceAllString(strings.ToLower(path.Base(name)), "$2")
	slug = notSlug.ReplaceAllString(slug, "-")
	slug = strings.Trim(slug[:min(len(slug), maxSlugLength)], "-")
	return Identity{Name: name, Manager: "kpatch-" + cmp.Or(slug, "patch") + "-" + UUID(seed).String()[:8], seed: seed}
}

// Nth returns the identity of the nth patch, from 1, that one run sends to one target under this name.
func (i Identity) Nth(n int) Identity {
	if n == 1 {
		return i
	}
	suffix := "#" + strconv.Itoa(n)
	nth := Derived(i.Name+suffix, cmp.Or(i.seed, i.Manager)+suffix)
	nth.Explicit = i.Explicit
	return nth
}

// Unnumbered returns the name without the number that Nth adds.
func (i Identity) Unnumbered() string { return repeatNumber.ReplaceAllString(i.Name, "") }

// NameResembles reports whether two names differ in no more than case and a manifest's extension.
func NameResembles(a, b string) bool {
	bare := func(name string) string { return manifestSuffix.ReplaceAllString(strings.ToLower(name), "$2") }
	return bare(a) == bare(b)
}

// IsGenerated reports whether a field manager's name has the form that kpatch generates.
func IsGenerated(manager string) bool { return generatedManager.MatchString(manager) }
