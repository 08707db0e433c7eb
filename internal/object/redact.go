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
)

// Mask stands where a Secret's value would.
const Mask = "***"

// A value shorter than this is masked only as a word of its own, or "1" would garble every message.
const shortValue = 6

// Redactor removes the values of the Secrets it has seen from text. A nil Redactor removes nothing.
type Redactor struct {
	mutex  sync.Mutex
	values map[string]bool
}

// Learn remembers the values of a Secret, or of a patch for one.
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

func (r *Redactor) add(values []string) {
	if r.values == nil {
		r.values = map[string]bool{}
	}
	for _, value := range values {
		if value = strings.TrimSpace(value); value != "" {
			r.values[value] = true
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
	r.mutex.Lock()
	found := slices.DeleteFunc(slices.Collect(maps.Keys(r.values)), func(value string) bool { return !strings.Contains(text, value) })
	r.mutex.Unlock()
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, value := range found {
		text = mask(text, value)
	}
	return text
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
