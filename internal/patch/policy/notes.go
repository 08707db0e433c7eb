package policy

// The server runs the mutations of a policy in order, each on the result of the last with its defaults filled in,
// and goes on after one that fails. They hand their state on in annotations, which the last one removes.
const (
	// sentNote has a row for each instance of a slot, with what the writer sent.
	sentNote = ".sent"
	// positionsNote has a row for each change that has a position.
	positionsNote = ".positions"
	// replacedNote says whether the writer has left the memory out.
	replacedNote = ".replaced"
	// progressNote is the number of the next step, then verified, or else gaveWay and a reason.
	progressNote = ".progress"

	verified, gaveWay = "verified", "!"
)

// notes reads and writes the annotations of one pin. A note is named by what follows the memory's own key.
type notes struct{ key string }

func (n notes) on(obj expr, note string) expr {
	return obj.getOr(text(""), "metadata", "annotations", n.key+note)
}

func (n notes) get(note string) expr { return n.on(incoming, note) }

func (n notes) path(note string) expr {
	return text("/metadata/annotations/" + escape(n.key+note, keyEscapes))
}

func (n notes) set(note string, value expr) expr { return add(n.path(note), value) }

// otherBytes is the size of all annotations but the pin's own.
func (n notes) otherBytes() expr {
	sizes := incoming.getOr(emptyMap, "metadata", "annotations").pairs("key", func(key, value expr) expr {
		return choose(key.call("startsWith", text(n.key)), "0", sum(key.size(), bytesIn(value)))
	})
	return sizes.call("map", "n", "int(n)").call("sum")
}

func bytesIn(s expr) expr { return call("bytes", call("string", s)).size() }

func header(state, edits, reason expr) expr { return row(text(version), state, edits, reason) }
