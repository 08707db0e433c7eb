package policy

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// expr is a CEL expression that can stand as an operand. Text from a patch becomes one only through text or literal.
type expr string

const (
	yes       expr = "true"
	no        expr = "false"
	null      expr = "null"
	incoming  expr = "dyn(object)"
	stored    expr = "dyn(oldObject)"
	emptyList expr = "dyn([])"
	emptyMap  expr = "dyn({})"
)

// text spells a string. Go's escapes are a subset of CEL's.
func text(s string) expr { return expr(strconv.Quote(strings.ToValidUTF8(s, "\uFFFD"))) }

func number(n int) expr { return expr(strconv.Itoa(n)) }

func boolean(b bool) expr { return expr(strconv.FormatBool(b)) }

// literal spells a JSON value. It uses plain maps, since Object{} inside a list makes the API server panic.
func literal(v any) expr {
	switch v := v.(type) {
	case string:
		return text(v)
	case bool:
		return boolean(v)
	case int64:
		return expr(strconv.FormatInt(v, 10))
	case float64:
		return expr(strconv.FormatFloat(v, 'e', -1, 64))
	case []any:
		return list(each(v, literal)...)
	case map[string]any:
		parts := members{}
		for key, part := range v {
			parts[key] = literal(part)
		}
		return parts.expr()
	}
	return null
}

func each[T, U any](all []T, f func(T) U) []U {
	results := make([]U, len(all))
	for i, one := range all {
		results[i] = f(one)
	}
	return results
}

func joined(parts []expr, separator string) expr {
	return expr(strings.Join(each(parts, func(e expr) string { return string(e) }), separator))
}

// dyn hides a type from the checker, which wants all parts of a list or map, and both branches of a condition, to have the same one.
func dyn(e expr) expr {
	if isDynCall(e) {
		return e
	}
	return call("dyn", e)
}

// isDynCall reports whether all of an expression is one call of dyn.
func isDynCall(e expr) bool {
	rest, isCall := strings.CutPrefix(string(e), "dyn(")
	for depth := 1; isCall && rest != ""; {
		token := rest[:1]
		switch token {
		case `"`:
			token, _ = strconv.QuotedPrefix(rest)
		case "(":
			depth++
		case ")":
			depth--
		}
		if rest = rest[max(len(token), 1):]; depth == 0 {
			return rest == ""
		}
	}
	return false
}

func list(entries ...expr) expr { return dyn("[" + joined(each(entries, dyn), ", ") + "]") }

func texts(all ...string) expr { return dyn("[" + joined(each(all, text), ", ") + "]") }

// members are the keys and values of a map.
type members map[string]expr

func (m members) expr() expr {
	pair := func(key string) expr { return text(key) + ": " + dyn(m[key]) }
	return dyn("{" + joined(each(slices.Sorted(maps.Keys(m)), pair), ", ") + "}")
}

func call(function string, args ...expr) expr { return expr(function) + "(" + joined(args, ", ") + ")" }

func operation(operator string, ifNone expr, operands []expr) expr {
	switch len(operands) {
	case 0:
		return ifNone
	case 1:
		return operands[0]
	}
	return "(" + joined(operands, " "+operator+" ") + ")"
}

func and(terms ...expr) expr { return operation("&&", yes, terms) }
func or(terms ...expr) expr  { return operation("||", no, terms) }
func not(e expr) expr        { return "(!" + e + ")" }

// sum adds numbers, or joins strings or lists.
func sum(terms ...expr) expr { return operation("+", emptyList, terms) }

func choose(condition, then, otherwise expr) expr {
	return "(" + condition + " ? " + dyn(then) + " : " + dyn(otherwise) + ")"
}

// A branch is one case of firstOf.
type branch struct{ when, then expr }

func firstOf(otherwise expr, branches ...branch) expr {
	var chain expr
	for _, b := range branches {
		chain += b.when + " ? " + dyn(b.then) + " : "
	}
	return "(" + chain + dyn(otherwise) + ")"
}

// let names a value. The server's CEL has no cel.bind.
func let(name, value expr, body func(expr) expr) expr { return list(value).mapped(name, body).at(0) }

func (e expr) binary(operator string, other expr) expr {
	return operation(operator, "", []expr{e, other})
}

func (e expr) is(other expr) expr    { return e.binary("==", other) }
func (e expr) isNot(other expr) expr { return e.binary("!=", other) }
func (e expr) below(other expr) expr { return e.binary("<", other) }
func (e expr) minus(other expr) expr { return e.binary("-", other) }
func (e expr) in(other expr) expr    { return e.binary("in", other) }

func (e expr) call(method string, args ...expr) expr { return e + "." + call(method, args...) }

func (e expr) index(i expr) expr   { return e + "[" + i + "]" }
func (e expr) at(i int) expr       { return e.index(number(i)) }
func (e expr) has(key string) expr { return text(key).in(e) }
func (e expr) size() expr          { return call("size", e) }
func (e expr) isEmpty() expr       { return e.size().is("0") }

// The server compiles a policy five times in one run of kpatch, and the time to check an expression grows with the square
// of the calls in it. An index counts as several of those, and a field name as none.
var (
	isIdentifier  = regexp.MustCompile(`^[a-z][a-zA-Z0-9]*$`).MatchString
	reservedWords = strings.Fields("as break const continue else false for function if import in let loop namespace null package return true var void while")
)

func isFieldName(key string) bool { return isIdentifier(key) && !slices.Contains(reservedWords, key) }

func (e expr) get(key string) expr {
	if isFieldName(key) {
		return e + "." + expr(key)
	}
	return e.index(text(key))
}

// getOr follows some keys, any of which may be absent.
func (e expr) getOr(otherwise expr, keys ...string) expr {
	for _, key := range keys {
		if isFieldName(key) {
			e += ".?" + expr(key)
		} else {
			e = e.index("?" + text(key))
		}
	}
	return e.call("orValue", dyn(otherwise))
}

func (e expr) firstOr(otherwise expr) expr { return dyn(e).index("?0").call("orValue", dyn(otherwise)) }

func (e expr) split(separator string) expr {
	return dyn(call("string", e).call("split", text(separator)))
}
func (e expr) join(separator string) expr { return dyn(e).call("join", text(separator)) }

func (e expr) mapped(name expr, f func(expr) expr) expr { return dyn(e.call("map", name, f(name))) }
func (e expr) filter(name expr, f func(expr) expr) expr { return dyn(e.call("filter", name, f(name))) }
func (e expr) exists(name expr, f func(expr) expr) expr { return e.call("exists", name, f(name)) }

// indexes lists the positions in a list at which a test holds.
func (e expr) indexes(name expr, test func(i, entry expr) expr) expr {
	return dyn(e.call("transformList", name, name+"Entry", test(name, name+"Entry"), name))
}

// pairs maps the keys and values of a map, or the indexes and entries of a list.
func (e expr) pairs(name expr, f func(key, value expr) expr) expr {
	return dyn(e.call("transformList", name, name+"Value", f(name, name+"Value")))
}

// keeping gives the part of a map for whose keys a test holds.
func (e expr) keeping(name expr, test func(key expr) expr) expr {
	return dyn(e.call("transformMap", name, name+"Value", test(name), name+"Value"))
}

// flattened joins a list of lists. The server's CEL has no function for that, but it can join strings that spell their indexes.
func flattened(lists expr) expr {
	return let("lists", lists, func(all expr) expr {
		spelt := all.pairs("outer", func(i, inner expr) expr {
			return inner.pairs("inner", func(j, _ expr) expr { return sum(call("string", i), text(" "), call("string", j), text(",")) }).join("")
		})
		return spelt.join("").split(",").filter("both", text("").isNot).mapped("both", func(both expr) expr {
			return all.index(call("int", both.split(" ").at(0))).index(call("int", both.split(" ").at(1)))
		})
	})
}

func (e expr) last() expr { return e.index(e.size().minus("1")) }

func (e expr) slice(from, to expr) expr {
	const i, entry expr = "sliceAt", "sliced"
	return dyn(e.call("transformList", i, entry, and(not(i.below(from)), i.below(to)), entry))
}

// spliced is a list with other entries in the place of those from one index up to another.
func (e expr) spliced(from, to, entries expr) expr {
	return sum(e.slice("0", from), dyn(entries), e.slice(to, e.size()))
}

// add and remove are operations of a JSON patch, as data. asJSONPatch gives a list of them the type that a mutation must have.
// A value must hold no map or list of the object itself: Kubernetes 1.37 reads those by reflection, and cannot write them back.
func add(path, value expr) expr {
	return members{"op": text("add"), "path": path, "value": value}.expr()
}
func remove(path expr) expr {
	return members{"op": text("remove"), "path": path, "value": text("")}.expr()
}

// removeWhere gives the operations that remove the entries of a list for which a test holds. Each moves the later ones up.
func removeWhere(entries, path expr, test func(entry expr) expr) expr {
	return entries.indexes("i", func(_, entry expr) expr { return test(entry) }).pairs("removed", func(removed, i expr) expr {
		return remove(sum(path, text("/"), call("string", i.minus(removed))))
	})
}

func asJSONPatch(operations expr) string {
	return string(dyn(operations).call("map", "o", "JSONPatch{op: o.op, path: o.path, value: o.value}"))
}
