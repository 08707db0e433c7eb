package textedit_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// dice makes the random choices of one case.
type dice struct{ *rand.Rand }

func diceFor(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 12))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

var (
	// plainWords need no quotes anywhere.
	plainWords = []string{"web", "ipvs", "kube-system", "512Mi", "30s", "größe", "日本語", "two words here", "a/b.c", "--level=2", "it's"}
	// trickyWords are strings that a careless writer turns into something else.
	trickyWords = []string{
		"on", "no", "y", "1.10", "*", "", "~", "null", "true", "0644", "1e3", "12:30:45", "2024-01-02", "1_000", "=", "<<", "- x", "a: b", "a #b", "#c",
		" padded ", "{{Name}}", "[x], y", `say "hi"`, `back\slash`, "&a", "!tag", "%d", "@at", "|", ">", "?", "tab\there", "😀", "arn:aws:iam::1:role/x",
		"a\u0085b", "<b>&", "one\ntwo\n", "one\n\n  two", "# not a comment\nline\n", "kept\n\n", "  indented\nline\n", "cr\r\nlf\r\n",
	}
	keyWords = []string{"mode", "replicas", "log", "server", "tls", "größe", "app.kubernetes.io/name", "two words", "auths", "groups", "items", "on", "8080", "a:b"}
)

func (d dice) scalar() any {
	switch d.IntN(10) {
	case 0:
		return int64(d.IntN(2000) - 100)
	case 1:
		return pick[any](d, true, false, 0.5, -2.25)
	case 2, 3, 4:
		return pick(d, trickyWords...)
	}
	return pick(d, plainWords...)
}

// value makes a tree. Its lists hold scalars, lists, or maps with an id of their own.
func (d dice) value(depth int) any {
	switch choice := d.IntN(10); {
	case depth <= 0 || choice < 5:
		return d.scalar()
	case choice < 8:
		return d.mapping(depth, d.IntN(4))
	}
	return d.list(depth, d.IntN(4))
}

func (d dice) mapping(depth, size int) map[string]any {
	content := map[string]any{}
	for range size {
		content[pick(d, keyWords...)] = d.value(depth - 1)
	}
	return content
}

func (d dice) list(depth, size int) []any {
	list, sort := []any{}, d.IntN(7)
	for range size {
		switch {
		case sort < 3:
			list = append(list, d.scalar())
		case sort < 6:
			list = append(list, d.keyedEntry(depth))
		default:
			list = append(list, []any{d.scalar(), d.scalar()})
		}
	}
	return list
}

func (d dice) keyedEntry(depth int) map[string]any {
	entry := d.mapping(depth, d.IntN(3))
	entry["id"] = fmt.Sprint("e", d.IntN(1e9))
	return entry
}

// tree makes what a whole text means. Some of its values are null.
func (d dice) tree() any {
	if d.oneIn(4) {
		return d.list(3, 1+d.IntN(4))
	}
	content := d.mapping(4, 1+d.IntN(6))
	if d.oneIn(3) {
		content["unset"] = nil
	}
	return content
}

// piece is a part of a text that has to stay as it is, unless the value at its path, or one above that, is edited.
type piece struct{ path, text string }

// typist writes a tree as a person might. It shares no code with the editors.
type typist struct {
	dice
	pieces              []piece
	indent, listIndent  int
	level, colon, comma string
}

func (t *typist) put(path, text string) { t.pieces = append(t.pieces, piece{path, text}) }

// free writes punctuation and spaces that an edit beside them may change.
func (t *typist) free(text string) { t.put("-", text) }

func (t *typist) shuffledKeys(content map[string]any) []string {
	keys := slices.Sorted(maps.Keys(content))
	t.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	return keys
}

func (t *typist) text() string {
	var text strings.Builder
	for _, p := range t.pieces {
		text.WriteString(p.text)
	}
	return text.String()
}

// save ends the lines as some editor would.
func (t *typist) save(mayEndOpen bool) {
	if last := &t.pieces[len(t.pieces)-1]; mayEndOpen && t.oneIn(3) {
		last.text = strings.TrimSuffix(last.text, "\n")
	}
	if t.oneIn(4) {
		for i := range t.pieces {
			t.pieces[i].text = strings.ReplaceAll(t.pieces[i].text, "\n", "\r\n")
		}
	}
	if t.oneIn(20) {
		t.pieces = slices.Insert(t.pieces, 0, piece{"", "\uFEFF"})
	}
}

func typeYAML(d dice, tree any) *typist {
	t := &typist{dice: d, indent: pick(d, 2, 2, 4), listIndent: pick(d, 0, 2)}
	t.put("", pick(d, "", "", "", "---\n", "# Größe: managed by hand\n\n"))
	if t.oneIn(12) || size(tree) == 0 {
		t.yamlFlow("", tree, 0)
		t.free("\n")
	} else {
		t.yamlBlock("", tree, 0, false)
	}
	endsInBlockScalar := len(t.pieces[len(t.pieces)-1].text) > 1
	if t.oneIn(6) {
		t.put("", pick(d, "# the end", "...", "---"))
		t.free("\n")
	}
	t.save(!endsInBlockScalar || strings.HasPrefix(t.pieces[len(t.pieces)-2].text, "|-"))
	return t
}

func size(v any) int {
	content, _ := v.(map[string]any)
	list, _ := v.([]any)
	return len(content) + len(list)
}

// yamlBlock writes the entries of a map or list. The first may stand beside a dash.
func (t *typist) yamlBlock(path string, v any, column int, besideDash bool) {
	margin := strings.Repeat(" ", column)
	start := func(first bool) {
		if first && besideDash {
			return
		}
		// A blank line after |+ would be part of that value.
		if t.oneIn(8) && (len(t.pieces) < 2 || !strings.HasPrefix(t.pieces[len(t.pieces)-2].text, "|+")) {
			t.free("\n")
		}
		if t.oneIn(6) {
			t.put(path, margin+pick(t.dice, "# a note: [with] marks", "# - commented: out", "#日本")+"\n")
		}
		t.free(margin)
	}
	list, _ := v.([]any)
	for i, entry := range list {
		start(i == 0)
		t.free("-")
		if below := fmt.Sprint(path, "/", i); size(entry) > 0 && !t.oneIn(4) {
			t.free(strings.Repeat(" ", t.indent-1))
			t.yamlBlock(below, entry, column+t.indent, true)
		} else {
			t.yamlValue(below, entry, column, true)
		}
	}
	content, _ := v.(map[string]any)
	for i, key := range t.shuffledKeys(content) {
		start(i == 0)
		t.put(path+"/"+key+"/key", t.yamlKey(key)+":")
		t.yamlValue(path+"/"+key, content[key], column, false)
	}
}

func (t *typist) yamlKey(key string) string {
	if key == "on" || key == "8080" || key == "a:b" || t.oneIn(8) {
		return pick(t.dice, `"`+key+`"`, "'"+key+"'")
	}
	return key
}

func (t *typist) endLine(path string) {
	if t.oneIn(6) {
		t.put(path+"/key", pick(t.dice, " # why", "    # naïve: 'so'"))
	}
	t.free("\n")
}

// yamlValue writes all that follows a colon or a dash.
func (t *typist) yamlValue(path string, v any, column int, inList bool) {
	text, _ := v.(string)
	_, isList := v.([]any)
	deeper := strings.Repeat(" ", column+t.indent)
	if v != nil && t.oneIn(25) {
		t.put(path+"/key", fmt.Sprint(" &anchor", len(t.pieces)))
	}
	switch {
	case size(v) > 0 && !t.oneIn(4):
		t.endLine(path)
		if isList && !inList {
			t.yamlBlock(path, v, column+t.listIndent, false)
		} else {
			t.yamlBlock(path, v, column+t.indent, false)
		}
	case v == nil && t.oneIn(2):
		t.endLine(path)
	case strings.Contains(text, "\n") && !strings.Contains(text, "\r") && !t.oneIn(4):
		header := "|"
		if strings.HasPrefix(text, " ") {
			header += strconv.Itoa(t.indent)
		}
		header += []string{"-", "", "+"}[len(text)-len(strings.TrimRight(text, "\n"))]
		t.free(" ")
		t.put(path, header+pick(t.dice, "\n", "\n", " # a text\n"))
		t.put(path, strings.ReplaceAll(deeper+strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+deeper)+"\n", "\n"+deeper+"\n", "\n\n"))
	case text == "two words here" && t.oneIn(2):
		t.free(" ")
		t.put(path, pick(t.dice, "two words\n"+deeper+"here", ">-\n"+deeper+"two\n"+deeper+"words here", "\"two\n"+deeper+"words here\"", "\n"+deeper+text))
		t.free("\n")
	default:
		t.free(pick(t.dice, " ", " ", " ", "   "))
		t.yamlFlow(path, v, column+t.indent)
		t.endLine(path)
	}
}

func (t *typist) yamlFlow(path string, v any, column int) {
	content, isMap := v.(map[string]any)
	list, isList := v.([]any)
	if !isMap && !isList {
		t.put(path, t.yamlScalar(v))
		return
	}
	line := "\n" + strings.Repeat(" ", column+2)
	layout := pick(t.dice, [3]string{"", ", ", ""}, [3]string{"", ", ", ""}, [3]string{" ", ", ", " "}, [3]string{"", "," + line, ""},
		[3]string{line, "," + line, line}, [3]string{line, ", # so" + line, "," + line})
	if size(v) == 0 {
		layout = [3]string{pick(t.dice, "", " ")}
	}
	brackets := map[bool]string{true: "{}", false: "[]"}[isMap]
	t.free(brackets[:1] + layout[0])
	for i, entry := range list {
		t.free(strings.Repeat(layout[1], min(i, 1)))
		t.yamlFlow(fmt.Sprint(path, "/", i), entry, column+2)
	}
	for i, key := range t.shuffledKeys(content) {
		t.free(strings.Repeat(layout[1], min(i, 1)))
		t.put(path+"/"+key+"/key", t.yamlKey(key)+": ")
		t.yamlFlow(path+"/"+key, content[key], column+2)
	}
	t.free(layout[2] + brackets[1:])
}

func (t *typist) yamlScalar(v any) string {
	text, isText := v.(string)
	switch {
	case v == nil:
		return pick(t.dice, "null", "~")
	case v == true:
		return pick(t.dice, "true", "yes", "On")
	case !isText:
		return fmt.Sprint(v)
	case slices.Contains(plainWords, text) && !t.oneIn(4):
		return text
	case t.oneIn(2) && !strings.ContainsAny(text, "\n\u0085"):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return pick(t.dice, strconv.Quote, strconv.QuoteToASCII)(text)
}

func typeJSON(d dice, tree any) *typist {
	t := &typist{dice: d, level: pick(d, "", "", "  ", "    ", "\t"), colon: pick(d, ":", ": ", ": ", " : "), comma: pick(d, ",", ", ")}
	t.json("", tree, "", t.level != "")
	t.free("\n")
	t.save(true)
	return t
}

func (t *typist) json(path string, v any, margin string, spread bool) {
	content, isMap := v.(map[string]any)
	list, isList := v.([]any)
	if !isMap && !isList {
		// The encoder escapes < and &, which an edit beside them must leave so.
		spelt, _ := json.Marshal(v)
		t.put(path, strings.ReplaceAll(strings.ReplaceAll(string(spelt), "/", pick(t.dice, "/", `\/`)), "😀", pick(t.dice, "😀", `\ud83d\ude00`)))
		return
	}
	layout := [3]string{"", t.comma, ""}
	if spread = spread && size(v) > 0 && (path == "" || !t.oneIn(4)); spread {
		layout = [3]string{"\n" + margin + t.level, ",\n" + margin + t.level, "\n" + margin}
	}
	brackets := map[bool]string{true: "{}", false: "[]"}[isMap]
	t.free(brackets[:1] + layout[0])
	for i, entry := range list {
		t.free(strings.Repeat(layout[1], min(i, 1)))
		t.json(fmt.Sprint(path, "/", i), entry, margin+t.level, spread)
	}
	for i, key := range t.shuffledKeys(content) {
		t.free(strings.Repeat(layout[1], min(i, 1)))
		t.put(path+"/"+key+"/key", `"`+key+`"`+t.colon)
		t.json(path+"/"+key, content[key], margin+t.level, spread)
	}
	t.free(layout[2] + brackets[1:])
}

// wish is a random patch, with what it should lead to.
type wish struct {
	dice
	// replaced holds the paths whose values change, and removed those whose keys go too.
	replaced, removed []string
}

type object = map[string]any

// edit returns a patch for a map or list, and the value that it asks for.
func (w *wish) edit(path string, v any) (patch, wanted any) {
	if list, isList := v.([]any); isList {
		return w.editList(path, list)
	}
	content, _ := v.(object)
	changes, result := object{}, maps.Clone(content)
	for range 1 + w.IntN(2) {
		key := pick(w.dice, keyWords...)
		if len(content) > 0 && !w.oneIn(3) {
			key = pick(w.dice, slices.Sorted(maps.Keys(content))...)
		}
		old, exists := content[key]
		_, isMap := old.(object)
		_, isList := old.([]any)
		switch _, done := changes[key]; {
		case done || key == "id":
		case exists && w.oneIn(4):
			changes[key], w.removed = nil, append(w.removed, path+"/"+key)
			delete(result, key)
		case (isMap || isList) && !w.oneIn(8):
			changes[key], result[key] = w.edit(path+"/"+key, old)
		default:
			result[key], w.replaced = w.value(2), append(w.replaced, path+"/"+key)
			changes[key] = replacing(result[key])
		}
	}
	return changes, result
}

func replacing(v any) any {
	switch v := v.(type) {
	case object:
		patch := maps.Clone(v)
		patch["$patch"] = "replace"
		return patch
	case []any:
		return append([]any{object{"$patch": "replace"}}, v...)
	}
	return v
}

func (w *wish) editList(path string, list []any) (patch, wanted any) {
	if w.oneIn(8) {
		replacement := append(w.list(2, w.IntN(3)), list[:w.IntN(len(list)+1)]...)
		w.Shuffle(len(replacement), func(i, j int) { replacement[i], replacement[j] = replacement[j], replacement[i] })
		w.replaced = append(w.replaced, path)
		return replacing(replacement), replacement
	}
	changes, result := []any{object{"$patch": "merge"}}, []any{}
	keyed := len(list) > 0 && !slices.ContainsFunc(list, func(entry any) bool { content, _ := entry.(object); return content["id"] == nil })
	if keyed {
		changes[0] = object{"$patch": "merge", "$key": "id"}
	}
	deleted := map[string]bool{}
	for _, entry := range list {
		deleted[fmt.Sprintf("%#v", entry)] = w.oneIn(4) && (keyed || size(entry) == 0)
	}
	for i, entry := range list {
		content, _ := entry.(object)
		switch below := fmt.Sprint(path, "/", i); {
		case deleted[fmt.Sprintf("%#v", entry)] && keyed:
			changes, w.removed = append(changes, object{"$patch": "delete", "id": content["id"]}), append(w.removed, below)
		case deleted[fmt.Sprintf("%#v", entry)]:
			changes, w.removed = append(changes, object{"$patch": "delete", "$value": entry}), append(w.removed, below)
		case keyed && w.oneIn(2):
			inner, edited := w.edit(below, entry)
			inner.(object)["id"] = content["id"]
			changes, result = append(changes, inner), append(result, edited)
		default:
			result = append(result, entry)
		}
	}
	if !w.oneIn(3) || len(list) == 0 {
		var added any = pick(w.dice, "new ", "*", "1.", "a\nb") + strconv.Itoa(w.IntN(1e6))
		if keyed {
			added = w.keyedEntry(2)
		}
		changes, result = append(changes, added), append(result, added)
	}
	return changes, result
}

// touches reports whether the wish may change a piece.
func (w *wish) touches(p piece) bool {
	within := func(root string) bool { return strings.HasPrefix(p.path+"/", root+"/") }
	return p.path == "-" || slices.ContainsFunc(w.removed, within) ||
		slices.ContainsFunc(w.replaced, func(root string) bool { return within(root) && p.path != root+"/key" })
}
