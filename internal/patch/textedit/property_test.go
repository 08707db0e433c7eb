package textedit_test

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/textedit"
)

var (
	edits  = flag.Int("edits", 300, "how many random edits each property test makes")
	editor = expand.TextEditor()
)

// forSeeds runs a check for each seed, and stops after a few that fail.
func forSeeds(t *testing.T, seeds int, check func(d dice) error) {
	t.Helper()
	failures := 0
	for seed := 0; seed < seeds && failures < 3; seed++ {
		if err := check(diceFor(seed)); err != nil {
			t.Errorf("seed %d: %v", seed, err)
			failures++
		}
	}
}

// meaning reads a text as kubectl would, which is by YAML 1.1 and with another parser than the editor's.
func meaning(format textedit.Format, text string) (v any, err error) {
	asJSON := []byte(strings.TrimPrefix(text, "\uFEFF"))
	if format == textedit.YAML && utiljson.Unmarshal(asJSON, &v) != nil {
		if asJSON, err = yaml.YAMLToJSONStrict(asJSON); err != nil {
			return nil, err
		}
	}
	return v, utiljson.Unmarshal(asJSON, &v)
}

// stored returns an edit as it comes back from an undo record.
func stored(edit *textedit.Edit) *textedit.Edit {
	var loaded textedit.Edit
	if err := utiljson.Unmarshal([]byte(fields.JSON(edit)), &loaded); err != nil {
		panic(err)
	}
	return &loaded
}

func textOf(cell fields.Cell) string {
	text, _ := cell.Value.(string)
	return text
}

// roundTrip makes an edit, and checks all that has to hold for any directive.
func roundTrip(directive textedit.Directive, text string) (string, *textedit.Edit, error) {
	edited, edit, err := editor.Apply(directive, fields.Holding(text))
	if err != nil {
		return "", nil, fmt.Errorf("refused: %w", err)
	}
	edit = stored(edit)
	reverted := editor.Revert(edit, edited, nil, false)
	switch again, _, err := editor.Apply(directive, edited); {
	case err != nil || !again.Equal(edited):
		return textOf(edited), edit, fmt.Errorf("a second edit gives %q: %w", again.Value, err)
	case !editor.Holds(edit, edited):
		return textOf(edited), edit, fmt.Errorf("the edit does not hold")
	case !reverted.Value.Equal(fields.Holding(text)) || len(reverted.Kept) > 0:
		return textOf(edited), edit, fmt.Errorf("the inverse gives %q, and keeps %v", reverted.Value.Value, reverted.Kept)
	case textOf(edited) != text && editor.Holds(edit, fields.Holding(text)):
		return textOf(edited), edit, fmt.Errorf("the edit holds in the original")
	}
	return textOf(edited), edit, nil
}

var typists = map[textedit.Format]func(dice, any) *typist{textedit.YAML: typeYAML, textedit.JSON: typeJSON}

func TestRandomEditsOfTrees(t *testing.T) {
	for format, write := range typists {
		t.Run(string(format[1:]), func(t *testing.T) {
			forSeeds(t, *edits, func(d dice) error {
				tree, w := d.tree(), &wish{dice: d}
				typed := write(d, tree)
				if got, err := meaning(format, typed.text()); err != nil || !fields.Equal(got, tree) {
					return fmt.Errorf("the test wrote %q, which does not mean its tree: %w", typed.text(), err)
				}
				patch, wanted := w.edit("", tree)
				edited, edit, err := roundTrip(textedit.Directive{Format: format, Patch: patch}, typed.text())
				if err == nil {
					err = checkEditedTree(format, typed, w, edited, wanted)
				}
				if err == nil {
					err = checkRevertAfterRewrite(d, edit, write, tree, wanted)
				}
				if err != nil {
					return fmt.Errorf("%w\ntext   %q\npatch  %s\nedited %q", err, typed.text(), fields.JSON(patch), edited)
				}
				return nil
			})
		})
	}
}

var (
	bareLineFeed = regexp.MustCompile(`[^\r]\n`)
	endDepends   = regexp.MustCompile(`\||\n\r?\n`)
	outerSpaces  = regexp.MustCompile(`(?m)^[ \t]+|[ \t\r]+$`)
)

func checkEditedTree(format textedit.Format, typed *typist, w *wish, edited string, wanted any) error {
	if got, err := meaning(format, edited); err != nil || !fields.Equal(got, wanted) {
		return fmt.Errorf("the result means something else: %w\n%s", err, cmp.Diff(wanted, got))
	}
	if strings.Contains(typed.text(), "\r\n") && bareLineFeed.MatchString(edited) {
		return fmt.Errorf("a line does not end with CRLF")
	}
	// A block scalar may need a last line break, and a blank line that comes to stand last brings one.
	if !endDepends.MatchString(typed.text()+edited) && strings.HasSuffix(typed.text(), "\n") != strings.HasSuffix(edited, "\n") {
		return fmt.Errorf("the last line break came or went")
	}
	rest := edited + "\r\n"
	for _, p := range typed.pieces {
		if w.touches(p) {
			continue
		}
		_, after, found := strings.Cut(rest, strings.TrimRight(p.text, "\r\n"))
		if !found {
			return fmt.Errorf("the untouched %q at %s has changed", p.text, p.path)
		}
		rest = after
	}
	return nil
}

// checkRevertAfterRewrite has somebody write the edited tree anew, in another style and with a key of their own.
func checkRevertAfterRewrite(d dice, edit *textedit.Edit, write func(dice, any) *typist, tree, wanted any) error {
	if content, isMap := tree.(object); isMap {
		content["theirs"], wanted.(object)["theirs"] = "kept", "kept"
	}
	rewritten := fields.Holding(write(d, wanted).text())
	if !editor.Holds(edit, rewritten) {
		return fmt.Errorf("the edit does not hold in %q", rewritten.Value)
	}
	reverted := editor.Revert(edit, rewritten, nil, false)
	if got, err := meaning(edit.Format, textOf(reverted.Value)); err != nil || !fields.Equal(got, tree) || len(reverted.Kept) > 0 {
		return fmt.Errorf("reverting %q gives %q, and keeps %v: %w", rewritten.Value, reverted.Value.Value, reverted.Kept, err)
	}
	return nil
}

// plainText is a configuration file in which only a few lines occur twice.
type plainText struct {
	lines []string
	eol   string
	open  bool
}

func typeLines(d dice) plainText {
	text := plainText{eol: pick(d, "\n", "\n", "\r\n"), open: d.oneIn(3)}
	margin := pick(d, "", "", "    ", "\t")
	for i := range d.IntN(12) {
		line := fmt.Sprint(pick(d, "key", "größe ", "# note ", "g, 日本, role:"), i, pick(d, ";", "=a.b;", " = (x);"), pick(d, "", "", "  "))
		text.lines = append(text.lines, margin+pick(d, line, line, line, line, "}", ""))
	}
	if len(text.lines) < 2 {
		text.eol = "\n"
	}
	return text
}

func (p plainText) String() string {
	text := strings.Join(append(slices.Clone(p.lines), ""), p.eol)
	if p.open && len(p.lines) > 0 && p.lines[len(p.lines)-1] != "" {
		return strings.TrimSuffix(text, p.eol)
	}
	return text
}

// editLines makes rules for a text, and carries them out on a copy.
func (p plainText) editLines(d dice) ([]any, plainText) {
	var rules []any
	wanted := plainText{lines: slices.Clone(p.lines), eol: p.eol, open: p.String() != "" && !strings.HasSuffix(p.String(), "\n")}
	anchors := slices.DeleteFunc(slices.Clone(p.lines), func(line string) bool { return !strings.Contains(line, ";") })
	d.Shuffle(len(anchors), func(i, j int) { anchors[i], anchors[j] = anchors[j], anchors[i] })
	for i := range 1 + d.IntN(3) {
		added := fmt.Sprint("añadido ", d.IntN(1e9))
		if i >= len(anchors) || d.oneIn(3) {
			block := pick(d, []string{added}, []string{added + " {", "  inner", "", "}"})
			rules, wanted.lines = append(rules, strings.Join(block, "\n")+pick(d, "", "\n")), append(wanted.lines, block...)
			continue
		}
		anchor := strings.TrimSpace(anchors[i])
		at, expression := slices.Index(wanted.lines, anchors[i]), `^\s*`+regexp.QuoteMeta(anchor)+"$"
		indent, _, _ := strings.Cut(anchors[i], anchor)
		placed := indent + added
		switch d.IntN(5) {
		case 0:
			rules, wanted.lines = append(rules, object{"text": added, "after": expression}), slices.Insert(wanted.lines, at+1, placed)
		case 1:
			rules, wanted.lines = append(rules, object{"text": added, "before": expression}), slices.Insert(wanted.lines, at, placed)
		case 2:
			rules, wanted.lines[at] = append(rules, object{"text": added, "replaces": expression}), placed
		case 3:
			rules, wanted.lines = append(rules, object{"text": anchor, "$patch": "delete"}), slices.Delete(wanted.lines, at, at+1)
		default:
			rules = append(rules, anchor)
		}
	}
	return rules, wanted
}

func TestRandomEditsOfLines(t *testing.T) {
	forSeeds(t, *edits, func(d dice) error {
		text := typeLines(d)
		rules, wanted := text.editLines(d)
		edited, edit, err := roundTrip(textedit.Directive{Format: textedit.Lines, Patch: rules}, text.String())
		if err == nil && edited != wanted.String() {
			err = fmt.Errorf("want %q", wanted)
		}
		if err == nil && strings.TrimSpace(edited) != "" {
			// Somebody takes out the indentation and the carriage returns, and adds to both ends.
			theirs := fields.Holding("first\n" + outerSpaces.ReplaceAllString(edited, "") + "\nlast\n")
			reverted := editor.Revert(edit, theirs, nil, false)
			if !editor.Holds(edit, theirs) || !slices.Equal(strings.Fields(textOf(reverted.Value)), strings.Fields("first "+text.String()+" last")) {
				err = fmt.Errorf("in %q the edit does not hold, or reverts to %q", theirs.Value, reverted.Value.Value)
			}
		}
		if err != nil {
			return fmt.Errorf("%w\ntext   %q\nrules  %s\nedited %q", err, text, fields.JSON(rules), edited)
		}
		return nil
	})
}

func TestStackedEditsRevertInAnyOrder(t *testing.T) {
	for _, format := range []textedit.Format{textedit.YAML, textedit.JSON, textedit.Lines} {
		t.Run(string(format[1:]), func(t *testing.T) {
			forSeeds(t, *edits/3, func(d dice) error {
				var original string
				var next func() any
				if format == textedit.Lines {
					text := typeLines(d)
					original = text.String()
					next = func() (rules any) { rules, text = text.editLines(d); return rules }
				} else {
					tree := d.tree()
					original = typists[format](d, tree).text()
					next = func() (patch any) { patch, tree = (&wish{dice: d}).edit("", tree); return patch }
				}
				return checkStack(d, format, original, next)
			})
		})
	}
}

// checkStack makes three edits, each of which may build on the ones before, and reverts them in a random order.
func checkStack(d dice, format textedit.Format, original string, next func() any) error {
	live, story := fields.Holding(original), fmt.Sprintf("text %q", original)
	var stack []*textedit.Edit
	for range 3 {
		directive := textedit.Directive{Format: format, Patch: next()}
		edited, edit, err := editor.Apply(directive, live)
		if story += fmt.Sprintf("\napply %s: %q", fields.JSON(directive.Patch), edited.Value); err != nil {
			return fmt.Errorf("refused: %w\n%s", err, story)
		}
		live, stack = edited, append(stack, stored(edit))
	}
	for len(stack) > 0 {
		i := d.IntN(len(stack))
		reverted := editor.Revert(stack[i], live, stack[i+1:], false)
		story += fmt.Sprintf("\nrevert %d: %q", i, reverted.Value.Value)
		if n := len(reverted.Later); n > 0 && editor.Holds(stack[len(stack)-1], live) && !editor.Holds(reverted.Later[n-1].Edit, reverted.Value) {
			// That is right only for an edit that makes no sense without the reverted one, such as a list's where a map has come back.
			if _, _, err := editor.Apply(reverted.Later[n-1].Edit.Directive, reverted.Value); err == nil || format == textedit.Lines {
				return fmt.Errorf("the latest edit no longer holds\n%s", story)
			}
		}
		live, stack = reverted.Value, stack[:i]
		for _, redone := range reverted.Later {
			stack = append(stack, stored(redone.Edit))
		}
	}
	if !live.Equal(fields.Holding(original)) {
		return fmt.Errorf("the original bytes are not back\n%s", story)
	}
	return nil
}
