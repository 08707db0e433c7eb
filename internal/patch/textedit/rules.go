package textedit

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// The keys of an entry of $lines.
const (
	keyText     = "text"
	keyAfter    = "after"
	keyBefore   = "before"
	keyReplaces = "replaces"
	keyWithin   = "within"
)

var ruleKeys = []string{keyText, keyAfter, keyBefore, keyReplaces, keyWithin, fields.Directive}

// rule is one entry of $lines.
type rule struct {
	// lines is the text as written, and trimmed is what counts of it in comparing.
	lines, trimmed []string
	deletes        bool
	// side is keyAfter, keyBefore or empty.
	side                     string
	anchor, replaces, within *regexp.Regexp
}

func readRules(patch any) ([]rule, error) {
	entries, isList := patch.([]any)
	if !isList {
		return nil, errorf(`must be a list of lines; start each with "- "`)
	}
	rules := make([]rule, len(entries))
	var errs []error
	for i, entry := range entries {
		if fault := rules[i].read(entry); fault != nil {
			fault.Rule = i + 1
			errs = append(errs, fault)
		}
	}
	return rules, errors.Join(errs...)
}

func (r *rule) read(entry any) *Error {
	content, isMap := entry.(map[string]any)
	if !isMap {
		return r.readText(entry)
	}
	if _, hasText := content[keyText]; !hasText {
		return errorf(`has no text; write {text: LINE}, or put a line that holds ": " in quotes`)
	}
	for _, key := range slices.Sorted(maps.Keys(content)) {
		if fault := r.readKey(key, content[key]); fault != nil {
			return fault
		}
	}
	if r.deletes && (r.anchor != nil || r.replaces != nil) {
		return errorf("deletes its text wherever that is, so it takes no after, before or replaces; to limit it, use within")
	}
	return nil
}

func (r *rule) readKey(key string, v any) (fault *Error) {
	switch key {
	case keyText:
		return r.readText(v)
	case keyReplaces:
		r.replaces, fault = readExpression(key, v)
	case keyWithin:
		r.within, fault = readExpression(key, v)
	case keyAfter, keyBefore:
		if r.side != "" {
			return errorf("has both after and before; keep one")
		}
		r.side = key
		r.anchor, fault = readExpression(key, v)
	case fields.Directive:
		r.deletes = v == fields.VerbDelete
		if !r.deletes {
			return errorf("$patch can only be delete here; lines are always merged")
		}
	default:
		// The key is not quoted, since after a comma it is the rest of the text, which may be secret.
		return errorf("has a key other than text, after, before, replaces, within and $patch%s; put text that holds a comma in quotes", problem.DidYouMean(key, ruleKeys))
	}
	return fault
}

func (r *rule) readText(v any) *Error {
	text, isString := v.(string)
	if !isString {
		return errorf("must be text; put the line in quotes")
	}
	r.lines = pageOf(text).texts()
	r.trimmed = trimLines(r.lines)
	if len(r.trimmed) == 0 {
		return errorf("is blank, and a blank line cannot be found again; give it with the text that follows it")
	}
	return nil
}

func readExpression(key string, v any) (*regexp.Regexp, *Error) {
	source, _ := v.(string)
	if source == "" {
		return nil, errorf("%s must be a regular expression; put it in single quotes", key)
	}
	compiled, err := regexp.Compile(source)
	if err != nil {
		fault := errorf(`%s is not an RE2 expression; put \ before a character that is meant as it is`, key)
		fault.Evidence = strings.TrimPrefix(err.Error(), "error parsing regexp: ")
		return nil, fault
	}
	return compiled, nil
}

// trimLines returns lines without their outer spaces, and without the blank ones at either end.
func trimLines(lines []string) []string {
	var trimmed []string
	for _, line := range lines {
		line = strings.TrimSpace(line)
		if line != "" || len(trimmed) > 0 {
			trimmed = append(trimmed, line)
		}
	}
	for len(trimmed) > 0 && trimmed[len(trimmed)-1] == "" {
		trimmed = trimmed[:len(trimmed)-1]
	}
	return trimmed
}

// siblingsAmong returns the rules that put their text on the same side of the same line as this one, which has an anchor.
func (r rule) siblingsAmong(rules []rule) []rule {
	place := func(r rule) string { return fmt.Sprintf("%s %q %v", r.side, r.anchor, r.within) }
	return slices.DeleteFunc(slices.Clone(rules), func(other rule) bool { return other.side != r.side || place(other) != place(r) })
}

// indented returns the rule's lines with their own margin exchanged for another.
func (r rule) indented(margin string) []string {
	own := -1
	for _, line := range r.lines {
		if width := len(marginOf(line)); width < len(line) && (own < 0 || width < own) {
			own = width
		}
	}
	lines := make([]string, len(r.lines))
	for i, line := range r.lines {
		if marginOf(line) != line {
			lines[i] = margin + line[own:]
		}
	}
	return lines
}

func marginOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
