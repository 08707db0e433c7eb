package manifest

import (
	"encoding/base64"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/yamldoc"
)

const (
	secretData       = "data"
	secretStringData = "stringData"
)

// As returns the patch as it applies to a kind, which a fragment learns only from its target.
func (p *Patch) As(kind schema.GroupKind) (*Patch, error) {
	if kind != (schema.GroupKind{Kind: "Secret"}) || p.written == nil || p.encoded || p.Type != NativePatch {
		return p, nil
	}
	secret := *p
	secret.Body, secret.Warnings = maps.Clone(p.Body), slices.Clone(p.Warnings)
	d := document{Patch: &secret, in: &Input{Whole: p.Object != nil}}
	d.encodeSecret()
	if len(d.errs) > 0 {
		return nil, errors.Join(d.errs...)
	}
	secret.identify()
	return &secret, nil
}

// encodeSecret turns stringData into data. Sent as it is, it would overwrite another manager's key without a conflict.
// It changes only the top level of the body.
func (d *document) encodeSecret() {
	d.encoded = true
	data, plain := d.secretValues(secretData), d.secretValues(secretStringData)
	for _, key := range sortedKeys(data) {
		text, _ := data[key].(string)
		if word, argument := fields.ReadValueDirective(data[key]); word == fields.Default {
			text, _ = argument.(string)
		}
		if _, err := base64.StdEncoding.DecodeString(text); err != nil && key != fields.Directive {
			d.refuse(yamldoc.Keys(secretData, key), "is not base64; encode it, or put it under stringData")
		}
	}
	if v, given := d.Body[secretStringData]; given && v == nil {
		d.refuse(yamldoc.Keys(secretStringData), "is never stored, so it cannot be removed; set single keys to null, or write data: null to remove them all")
	}
	if v, given := d.Body[secretData]; given && v == nil && len(plain) > 0 {
		d.refuse(yamldoc.Keys(secretData), "cannot be removed while stringData sets keys; to keep only those, put $patch: replace in stringData")
	}
	if data[fields.Directive] != nil && plain[fields.Directive] != nil && data[fields.Directive] != plain[fields.Directive] {
		d.refuse(yamldoc.Keys(secretStringData, fields.Directive), "differs from the directive in data; keep one")
	}
	for key, v := range plain {
		if key != fields.Directive {
			v = encoded(v)
		}
		data[key] = v
	}
	delete(d.Body, secretStringData)
	if len(data) > 0 {
		d.Body[secretData] = data
	}
}

// encoded respells a value of stringData for data. A directive that edits a string works on the plain text under either.
func encoded(v any) any {
	if word, argument := fields.ReadValueDirective(v); word == fields.Default {
		return map[string]any{word: encoded(argument)}
	}
	if text, isText := v.(string); isText {
		return base64.StdEncoding.EncodeToString([]byte(text))
	}
	return v
}

// secretValues returns a copy of data or stringData that holds only what gives a string, and nulls.
func (d *document) secretValues(field string) map[string]any {
	given, isMap := d.Body[field].(map[string]any)
	if !isMap && d.Body[field] != nil {
		d.refuse(yamldoc.Keys(field), "must be a map of strings; check for a missing space after a colon")
		delete(d.Body, field)
	}
	values := map[string]any{}
	for _, key := range sortedKeys(given) {
		values[key] = given[key]
		if !givesText(given[key]) {
			d.refuse(yamldoc.Keys(field, key), "%s", notText(given[key]))
			values[key] = nil
		}
	}
	return values
}
