package policy

import (
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
)

// argument is one entry of a patch for a command line: a word, or a flag with its value in either spelling.
type argument struct {
	fields.Flag
	words []string
}

func (c *compiler) argumentOf(n *patch.List, entry any) argument {
	return argument{fields.ReadFlag(entry), each(fields.UnpairFlags([]any{entry}), func(word any) string {
		s, isText := word.(string)
		if !isText {
			c.refuse(n, "a command line can be pinned only if all its words are strings")
		}
		return s
	})}
}

func (a argument) String() string { return strings.Join(a.words, " ") }

func (c *compiler) commandLine(p place, n *patch.List) {
	edit := fields.ListPatch{Entries: each(n.Entries, c.whole), Deletions: n.Deletions}.Paired()
	byName, seen := fields.HasFlags(n.Keys), map[string]bool{}
	put := func(a argument, r run) {
		// Two slots for one word would each take the other's change for the owner's.
		identity := a.String()
		if byName {
			identity = a.name()
		}
		if seen[identity] {
			c.refuse(n, "it names %s twice in %s", identity, p.name)
		}
		seen[identity] = true
		if r.replacement != nil {
			c.requireOf(wordsSlot, p, r.isAmbiguous, p.name+" has "+a.name()+" more than once")
		}
		c.slots = append(c.slots, r.slot(wordsSlot, p))
	}
	for _, given := range edit.Deletions {
		a := c.argumentOf(n, given)
		r := run{spans: a.copies, replacement: nothing}
		if byName && !a.HasValue && !strings.Contains(a.words[0], "=") {
			r.spans = a.namesakes
		}
		put(a, r)
	}
	for _, entry := range edit.Entries {
		a := c.argumentOf(n, entry)
		r := run{spans: a.copies, insertion: always(a.words...), position: atEnd}
		if byName {
			r.spans, r.replacement = a.namesakes, a.spelledLike
		}
		put(a, r)
	}
}

func (a argument) name() string {
	name, _, _ := strings.Cut(a.words[0], "=")
	return name
}

// copies finds the argument in either spelling.
func (a argument) copies(all expr) expr {
	if !a.HasValue {
		return spansAt(copiesOf(all, a.words, asItIs), 1)
	}
	return sum(spansAt(copiesOf(all, []string{a.Name + "=" + a.Value}, asItIs), 1), spansAt(copiesOf(all, []string{a.Name, a.Value}, asItIs), 2))
}

// namesakes finds the argument with any value. After --, a flag and the next word are a pair only if they are the patch's own.
func (a argument) namesakes(all expr) expr {
	next := func(i expr) expr { return all.index(sum(i, "1")) }
	isPair := func(i expr) expr {
		if !a.HasValue {
			return no
		}
		isValue := not(next(i).call("startsWith", text("-")))
		if a.IsSwitch() {
			isValue = next(i).in(texts("true", "false"))
		}
		return and(all.index(i).is(text(a.Name)), sum(i, "1").below(all.size()), isValue)
	}
	return all.indexes("i", func(i, word expr) expr {
		isHidden := and(isPair(i), text("--").in(all.slice("0", i)), next(i).isNot(text(a.Value)))
		return and(or(word.is(text(a.name())), word.call("startsWith", text(a.name()+"="))), not(isHidden))
	}).mapped("start", func(start expr) expr { return choose(isPair(start), spanOf(start, 2), spanOf(start, 1)) })
}

// spelledLike spells the argument as the object spells the one that it replaces.
func (a argument) spelledLike(all, span expr) expr {
	if !a.HasValue {
		return texts(a.words...)
	}
	return firstOf(texts(a.Name+"="+a.Value),
		branch{span.at(1).minus(span.at(0)).is("2"), choose(boolean(strings.HasPrefix(a.Value, "-")), texts(a.Name+"="+a.Value), texts(a.Name, a.Value))},
		branch{all.index(span.at(0)).is(text(a.Name)), texts(a.words...)},
	)
}
