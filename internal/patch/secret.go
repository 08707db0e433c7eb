package patch

import (
	"cmp"
	"encoding/base64"
	"strconv"

	"kpatch.io/kpatch/internal/yamldoc"
)

const (
	secretData       = "data"
	secretStringData = "stringData"
)

// AsSecret returns the patch with its stringData turned into data. Sent as it is, that would overwrite another manager's key without a conflict.
func (m *Map) AsSecret(findings *yamldoc.Findings) *Map {
	data, plain := m.strings(secretData, findings), m.strings(secretStringData, findings)
	for _, key := range data.Names() {
		text, _ := valueOf(data.Fields[key]).Data().(string)
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			findings.FailAt(data.Fields[key].At(), secretData+"."+yamldoc.Clip(key), "is not base64; encode it, or put it under stringData")
		}
	}
	if removal, removes := m.Fields[secretStringData].(*Removal); removes {
		findings.FailAt(removal.at, secretStringData, "is never stored, so it cannot be removed; set single keys to null, or write data: null to remove them all")
	}
	if removal, removes := m.Fields[secretData].(*Removal); removes && (len(plain.Fields) > 0 || plain.Verb != "") {
		findings.FailAt(removal.at, secretData, "cannot be removed while stringData sets keys; to keep only those, put $patch: replace in stringData")
	}
	if data.Verb != "" && plain.Verb != "" && data.Verb != plain.Verb {
		findings.FailAt(plain.at, secretStringData+".$patch", "differs from the directive in data; keep one")
	}
	for key, value := range plain.Fields {
		data.Fields[key] = encoded(value)
	}
	secret := m.With(secretStringData, nil)
	if verb := cmp.Or(plain.Verb, data.Verb); verb != "" || len(data.Fields) > 0 {
		return secret.With(secretData, newMap(cmp.Or(data.at, plain.at), verb, data.Fields))
	}
	return secret
}

// strings returns a copy of data or stringData with only the keys that give a string or remove one. It refuses the others.
func (m *Map) strings(name string, findings *yamldoc.Findings) Map {
	valid := Map{Fields: map[string]Node{}}
	switch given := m.Fields[name].(type) {
	case nil, *Removal:
	case *Map:
		valid.at, valid.Verb = given.at, given.Verb
		for _, key := range given.Names() {
			if value := given.Fields[key]; givesText(value) {
				valid.Fields[key] = value
			} else {
				findings.FailAt(value.At(), name+"."+yamldoc.Clip(key), "%s", NotText(value))
			}
		}
	default:
		findings.FailAt(given.At(), name, "must be a map of strings; check for a missing space after a colon")
	}
	return valid
}

// encoded respells a value of stringData for data. A directive that edits a string works on the plain text under either.
func encoded(n Node) Node {
	if d, isDirective := n.(*Directive); isDirective && d.setsArgument {
		changed := *d
		changed.Argument = encoded(d.Argument)
		changed.data = map[string]any{d.Word: changed.Argument.Data()}
		return &changed
	}
	if text, isText := n.Data().(string); isText {
		return &Scalar{source: source{n.At(), base64.StdEncoding.EncodeToString([]byte(text))}}
	}
	return n
}

// SecretValues returns a plain Secret whose data has every string that the patch may put in one, so that they can be masked.
func (m *Map) SecretValues() map[string]any {
	values := map[string]any{}
	for _, field := range Children(m.Fields[secretData]) {
		whole := valueOf(field)
		Any(whole, func(n Node) bool {
			if scalar, isScalar := n.(*Scalar); isScalar && !scalar.steers {
				// A whole value is in base64 already, and what goes inside one is not.
				if n != whole {
					n = encoded(n)
				}
				values[strconv.Itoa(len(values))] = n.Data()
			}
			return false
		})
	}
	return map[string]any{secretData: values}
}
