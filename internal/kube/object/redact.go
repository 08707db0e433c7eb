package object

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"kpatch.io/kpatch/internal/kube/credential"
)

// Mask stands where a Secret's value would.
const Mask = "***"

// A value shorter than this is masked only as a word of its own, or "1" would garble every message.
const shortValue = 6

// Redactor removes the values of the Secrets it has seen from text. A nil Redactor removes nothing.
type Redactor struct {
	mutex  sync.RWMutex
	values map[string]bool
	// lengths holds the lengths of the values, by their first shortValue bytes. With it, the time to search a text does not
	// grow with the number of values.
	lengths map[string][]int
	// private holds the values that only ForPublication masks.
	private []string
}

// Learn remembers the values of a Secret.
func (r *Redactor) Learn(secret map[string]any) {
	if r == nil {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	data, _ := secret["data"].(map[string]any)
	for _, v := range data {
		if encoded, ok := v.(string); ok {
			plain, _ := base64.StdEncoding.DecodeString(encoded)
			r.add(spellings(encoded, string(plain)))
		}
	}
}

// LearnFrom remembers the values of a Secret, or the credentials of any other object. content is the object, or a patch for it.
func (r *Redactor) LearnFrom(ref Ref, content map[string]any) {
	switch {
	case r == nil:
	case ref.IsSecret():
		r.Learn(content)
	default:
		r.Add(credential.In(content)...)
	}
}

// Add remembers credentials that stand outside Secrets.
func (r *Redactor) Add(credentials ...string) {
	if r == nil || len(credentials) == 0 {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, plain := range credentials {
		if !r.values[plain] {
			r.add(spellings(base64.StdEncoding.EncodeToString([]byte(plain)), plain))
		}
	}
}

// AddPrivate remembers values that the user may see, and the readers of a pull request may not.
func (r *Redactor) AddPrivate(values ...string) {
	if r == nil || len(values) == 0 {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.private = append(r.private, values...)
}

// ForPublication returns a Redactor for text that others will read. It masks all that this one has learnt so far, and the private values.
func (r *Redactor) ForPublication() *Redactor {
	if r == nil {
		return nil
	}
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	if len(r.private) == 0 {
		return r
	}
	public := &Redactor{}
	public.add(slices.Collect(maps.Keys(r.values)))
	public.Add(r.private...)
	return public
}

func (r *Redactor) add(values []string) {
	if r.values == nil {
		r.values, r.lengths = map[string]bool{}, map[string][]int{}
	}
	for _, value := range values {
		value = strings.TrimSpace(value)
		if value == "" {
			continue
		}
		r.values[value] = true
		if start := value[:min(len(value), shortValue)]; !slices.Contains(r.lengths[start], len(value)) {
			r.lengths[start] = append(r.lengths[start], len(value))
		}
	}
}

// spellings lists the ways in which a server, a webhook or a log may repeat a value.
func spellings(encoded, plain string) []string {
	asJSON, _ := json.Marshal(plain)
	quoted := strconv.Quote(plain)
	all := []string{encoded, plain, quoted[1 : len(quoted)-1], string(asJSON[1 : len(asJSON)-1]), fmt.Sprintf("%#v", []byte(plain))}
	for line := range strings.Lines(plain) {
		if len(line) > shortValue {
			all = append(all, line)
		}
	}
	return all
}

// Redact masks every known value in a text.
func (r *Redactor) Redact(text string) string {
	if r == nil || text == "" {
		return text
	}
	found := r.find(text)
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, value := range found {
		text = mask(text, value)
	}
	return text
}

// find lists the known values that a text holds.
func (r *Redactor) find(text string) []string {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	if len(r.values) == 0 {
		return nil
	}
	found := map[string]bool{}
	for rest := text; rest != ""; rest = rest[1:] {
		for start := 1; start <= min(len(rest), shortValue); start++ {
			for _, length := range r.lengths[rest[:start]] {
				if length <= len(rest) && r.values[rest[:length]] {
					found[rest[:length]] = true
				}
			}
		}
	}
	return slices.Collect(maps.Keys(found))
}

func mask(text, value string) string {
	var masked strings.Builder
	for {
		before, after, found := strings.Cut(text, value)
		masked.WriteString(before)
		if !found {
			return masked.String()
		}
		left, _ := utf8.DecodeLastRuneInString(masked.String())
		right, _ := utf8.DecodeRuneInString(after)
		if len(value) < shortValue && (inWord(left) || inWord(right)) {
			masked.WriteString(value)
		} else {
			masked.WriteString(Mask)
		}
		text = after
	}
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
