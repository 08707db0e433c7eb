package planner

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/agnivade/levenshtein"

	"kpatch.io/kpatch/internal/fields"
)

var (
	notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)
	digits          = regexp.MustCompile(`[0-9]+`)
)

// Of two names this long, one slip of the keyboard apart, one is likely a mistake.
const distinctiveName = 6

// nearMatchWarnings names each entry that a patch adds to a list which has one with nearly the same key.
func nearMatchWarnings(p proposal) []string {
	var warnings []string
	for _, f := range p.record.Fields {
		list := p.record.Field(f.Path.Parent())
		if !f.Path.IsEntry() || !f.Asked() || !f.Added() || list == nil {
			continue
		}
		added := fields.DescribeEntry(f.Path.Last())
		// Entries that the patch removes or names itself are no mistake.
		for _, step := range list.Before.Entries() {
			existing := fields.DescribeEntry(fmt.Sprint(step))
			if nearlyMatch(added, existing) && p.record.Field(list.Path.Entry(fmt.Sprint(step))) == nil {
				warnings = append(warnings, fmt.Sprintf("adds the entry %s to %s, beside %s; if that one is meant, write its key exactly", added, list.Path, existing))
				break
			}
		}
	}
	return warnings
}

// nearlyMatch compares two keys as DescribeEntry spells them. Numbered names, such as URL_1 and URL_2, are told apart on purpose.
func nearlyMatch(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	firstOfA, restOfA, _ := strings.Cut(a, ",")
	firstOfB, _, _ := strings.Cut(b, ",")
	if restOfA != "" {
		// A port that is given with no protocol is the TCP port, even where the list has that number for UDP.
		return firstOfA == firstOfB
	}
	_, a, _ = strings.Cut(a, "=")
	_, b, _ = strings.Cut(b, "=")
	a, b = notAlphanumeric.ReplaceAllString(a, ""), notAlphanumeric.ReplaceAllString(b, "")
	return a == b || min(len(a), len(b)) >= distinctiveName && max(len(a), len(b))-min(len(a), len(b)) <= 1 &&
		levenshtein.ComputeDistance(a, b) == 1 && digits.ReplaceAllString(a, "") != digits.ReplaceAllString(b, "")
}
