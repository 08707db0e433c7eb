package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/credential"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/values"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

const (
	valueWord = "$value"
	// A shorter value that is only a part of a secret text is not masked by itself, or it would garble every message.
	shortestMaskedPart = 6
	// namedOrigins is how many values an error names for one line.
	namedOrigins = 3
)

var unquotedReference = regexp.MustCompile(`\{\s*\$value: *[^"'\n]*\$\{`)

// hasValues reports whether there is a $value, or a slip of one, in a part of a document.
func hasValues(v any) bool {
	switch v := v.(type) {
	case []any:
		return slices.ContainsFunc(v, hasValues)
	case map[string]any:
		for key, part := range v {
			if meansValue(key, v) || hasValues(part) {
				return true
			}
		}
	}
	return false
}

// meansValue reports whether a key is $value, or nearly. Beside $patch: delete, that word gives the entry of a list to delete.
func meansValue(key string, in map[string]any) bool {
	return strings.HasPrefix(key, "$") && (key == valueWord && in[fields.Directive] != fields.VerbDelete || problem.IsNear(key, valueWord))
}

// withQuotingRemedy adds to a syntax error its likely cause, in a document that has a reference with no quotes between braces.
func withQuotingRemedy(err error, document *yamldoc.Document) error {
	if start, end := document.Span(); unquotedReference.MatchString(document.Source.Text[start:end]) {
		return fmt.Errorf(`%w; put the text of a $value in quotes, as in {$value: "${name}"}`, err)
	}
	return err
}

// A binder writes one context's values into a copy of a document. For the template it has no scope.
type binder struct {
	*binding
	document *document
	scope    *values.Scope
	// added counts the bytes that values have put in the context's patches.
	added *int
}

// visit calls a function for each {$value: TEXT} beneath a node, and refuses those that are not well formed.
func (b binder) visit(n *yamldoc.Node, call func(s site, parts []values.Part)) {
	if !hasValues(n.Value) {
		return
	}
	for _, m := range n.Members() {
		switch {
		case m.Name == "$"+valueWord && b.document.Type != NativePatch && !n.Has(valueWord):
			// In kubectl's types nothing else reads the escape. This word needs one there too.
			n.Map()[valueWord] = m.Value
			m.Remove()
		case m.Name != "$"+valueWord && meansValue(m.Name, n.Map()) && (m.Name == valueWord || b.document.Type == NativePatch || hasReference(m)):
			s := b.siteOf(n)
			if parts, err := readText(s, m); err != nil {
				b.refuse(s, err)
			} else {
				call(s, parts)
			}
			return
		default:
			b.visit(m, call)
		}
	}
	for _, entry := range n.Entries() {
		b.visit(entry, call)
	}
}

func hasReference(n *yamldoc.Node) bool {
	text, _ := n.Value.(string)
	return strings.Contains(text, "${")
}

// readText checks a directive, of which key is the word.
func readText(s site, key *yamldoc.Node) ([]values.Part, error) {
	switch {
	case key.Name != valueWord:
		return nil, errors.New("unknown directive " + key.Name + ` (did you mean "$value"?); write $` + key.Name + " for a key of this name")
	case len(s.Map()) > 1:
		return nil, errors.New("$value must be the only key of its map; put its text in quotes, move the others out, or write $$value for a key of this name")
	case !hasReference(key):
		// Such a map is likely to be data, or to have lost its reference to a shell.
		return nil, errors.New(`$value takes text with a reference in it, such as "web:${tag}"; write a plain value without it, or $$value for a key of this name`)
	case s.whyFixed() != "":
		return nil, errors.New(s.whyFixed() + ", so it takes no $value; write it out")
	}
	return values.Parse(s.text())
}

// refuse lets a fault pass in the body of a whole manifest, which is only looked at.
func (b binder) refuse(s site, err error) {
	findings := b.document.patchFindings
	if s.decidesTarget() || s.isSetting() {
		findings = b.document.findings
	}
	findings.Fail(s.Node, "%v", err)
}

// writeTemplate puts each TEXT in its directive's place.
func (b binder) writeTemplate() {
	b.visit(b.document.root, func(s site, parts []values.Part) {
		for _, part := range parts {
			if part.Name != "" {
				b.used[part.Name] = true
			}
		}
		b.document.ValuesMakeEntries = b.document.ValuesMakeEntries || s.makesEntry()
		s.write(values.Text(s.text()))
	})
}

// writeValues puts the scalar that each directive stands for in its place.
func (b binder) writeValues() {
	var unknown []site
	var given []values.Value
	room := min(yamldoc.MaxDocumentBytes, yamldoc.MaxInputBytes-*b.added)
	write := func(s site, parts []values.Part) {
		found, err := b.lookUp(parts)
		if err != nil && !s.isNeededFor(b.Needs) {
			unknown = append(unknown, s)
			return
		}
		for _, v := range found {
			room, *b.added = room-len(v.Spelling), *b.added+len(v.Spelling)
			b.learn(s, v)
		}
		given = append(given, found...)
		if room < 0 {
			err = errors.New("its values pass the limit of 3 MiB for a document, or of 64 MiB for all input; use shorter ones, or split the run")
		}
		if err == nil {
			err = s.fill(parts, found)
		}
		for _, one := range problem.Split(err) {
			b.refuse(s, one)
		}
	}
	// The kind says what the other fields take.
	b.visit(b.document.root.Key("apiVersion"), write)
	b.visit(b.document.root.Key("kind"), write)
	b.visit(b.document.root, write)
	b.learnByField(given)
	for _, s := range unknown {
		s.leaveOpen()
	}
}

// lookUp returns the value of each reference.
func (b binder) lookUp(parts []values.Part) (found []values.Value, err error) {
	for _, part := range parts {
		if part.Name != "" {
			v, missing := b.scope.Lookup(part.Name)
			found, err = append(found, v), errors.Join(err, missing)
		}
	}
	return found, err
}

// learn notes where a value is from, and whether it may be shown.
func (b binder) learn(s site, v values.Value) {
	p := b.document.Patch
	if p.origins == nil {
		p.origins = map[problem.Position][]string{}
	}
	if origins := p.origins[s.At]; len(origins) < namedOrigins && !slices.Contains(origins, v.String()) {
		p.origins[s.At] = append(origins, v.String())
	}
	p.Values = append(p.Values, v)
	name := v.Name
	if v.IsFromEnvironment() {
		_, name, _ = strings.Cut(name, ".")
		p.FromEnvironment = append(p.FromEnvironment, v.Spelling)
		b.Secrets.AddPrivate(v.Spelling)
	}
	credentials := credential.OfValue(name, v.Spelling)
	p.Credentials = append(p.Credentials, credentials...)
	if s.isInSecret() && isMaskablePart(v) {
		credentials = append(credentials, v.Spelling)
	}
	b.Secrets.Add(credentials...)
}

// learnByField has the values masked that have become a credential, or a part of one, by where they stand.
func (b binder) learnByField(given []values.Value) {
	credentials := credential.In(b.document.root.Value)
	b.Secrets.Add(credentials...)
	for _, v := range given {
		if isMaskablePart(v) && slices.ContainsFunc(credentials, func(whole string) bool { return strings.Contains(whole, v.Spelling) }) {
			b.Secrets.Add(v.Spelling)
		}
	}
}

func isMaskablePart(v values.Value) bool {
	return len(v.Spelling) >= shortestMaskedPart && !v.IsContext()
}

// fill writes a text with the values of its references, in their order. No value gets to say more than itself.
func (s site) fill(parts []values.Part, found []values.Value) error {
	literally := func(text string) string { return text }
	switch isWhole := len(parts) == 1 && len(found) == 1; {
	case s.isReplacement():
		literally = strings.NewReplacer("$", "$$").Replace
	case isWhole:
		return s.writeChecked(s.fit(found[0]))
	case s.isExpression():
		literally = regexp.QuoteMeta
	}
	var text strings.Builder
	for _, part := range parts {
		if text.WriteString(part.Literal); part.Name == "" {
			continue
		}
		if strings.ContainsAny(found[0].Spelling, "\r\n") && s.isInLineWith(part.Name) {
			return fmt.Errorf("${%s} has a line break, and would split the line that it is in; remove the break, or give the reference a line of its own", part.Name)
		}
		text.WriteString(literally(found[0].Spelling))
		found = found[1:]
	}
	return s.writeChecked(values.Text(text.String()))
}

// writeChecked refuses the values that would widen the patch, or send it elsewhere.
func (s site) writeChecked(v values.Value) error {
	switch {
	case s.decidesTarget() && strings.TrimSpace(v.Spelling) == "":
		return errors.New("comes to empty text, which would choose other objects; give it a value")
	case s.isEntryName() && v.Data == fields.Wildcard:
		return errors.New(`comes to "*", and a value cannot make a wildcard; write that in the patch itself`)
	}
	s.write(v)
	return nil
}
