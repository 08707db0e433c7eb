package undo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/textedit"
)

const (
	// FormatVersion is the version of the records that this release writes, and the newest that it reads.
	FormatVersion = 3
	// MaxRecordSize is the size of a Secret, the larger of the two places where a record is kept.
	MaxRecordSize = 1 << 20
	// A patched string longer than this is stored as a hash: it has to be recognised, never restored.
	longString = 512
)

type storedRecord struct {
	Version    int       `json:"version"`
	Name       string    `json:"name"`
	Manager    string    `json:"manager"`
	Object     string    `json:"object,omitempty"`
	APIVersion string    `json:"apiVersion"`
	Sequence   int64     `json:"sequence"`
	Time       time.Time `json:"time"`
	Digest     string    `json:"digest,omitempty"`
	Open       bool      `json:"open,omitempty"`
	NoUndo     bool      `json:"noUndo,omitempty"`
	Companion  string    `json:"companion,omitempty"`
	Reason     string    `json:"reason,omitempty"`
	PatchSet   string    `json:"patchSet,omitempty"`
	object.Source
	History
	Subresource string          `json:"subresource,omitempty"`
	Restart     Restart         `json:"restart,omitzero"`
	Endpoints   Endpoints       `json:"endpoints,omitempty"`
	Patch       json.RawMessage `json:"patch,omitempty"`
	LastApplied string          `json:"lastApplied,omitempty"`
	Parents     []storedParent  `json:"parents,omitempty"`
	Owners      []fields.Owner  `json:"owners,omitempty"`
	Fields      []storedField   `json:"fields"`
}

type storedField struct {
	Path         []string       `json:"path"`
	Intent       Intent         `json:"intent"`
	Form         fields.Form    `json:"form,omitempty"`
	Keys         []string       `json:"keys,omitempty"`
	Before       *storedCell    `json:"before,omitempty"`
	After        *storedCell    `json:"after,omitempty"`
	Change       *shortened     `json:"change,omitempty"`
	Edit         any            `json:"edit,omitempty"`
	Text         *textedit.Edit `json:"text,omitempty"`
	Owners       []int          `json:"owners,omitempty"`
	Shared       []int          `json:"shared,omitempty"`
	Declared     bool           `json:"declared,omitempty"`
	DeclaredKeys []string       `json:"declaredKeys,omitempty"`
	Unknown      bool           `json:"unknown,omitempty"`
	Credential   bool           `json:"credential,omitempty"`
}

type storedParent struct {
	Path   []string `json:"path"`
	Owners []int    `json:"owners"`
}

type storedCell struct {
	Value  any    `json:"value,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
}

// Annotation returns the record as its object carries it: with no values if they are elsewhere, or not to be kept.
func (r *Record) Annotation() string {
	stored := r.store(!r.NoUndo && !r.ValuesMissing && r.Companion == "")
	stored.NoUndo, stored.Companion = r.NoUndo || r.ValuesMissing && r.Companion == "", r.Companion
	return encode(stored)
}

// WithValues returns the whole record, as a companion Secret holds it.
func (r *Record) WithValues() string { return encode(r.store(true)) }

func (r *Record) store(values bool) storedRecord {
	stored := storedRecord{
		Version: FormatVersion, Name: r.Name, Manager: r.Manager, Object: r.Object, APIVersion: r.APIVersion,
		Sequence: r.Sequence, Time: r.Time, Open: r.NeedsDryRun, Fields: []storedField{},
		Reason: r.Reason, PatchSet: r.PatchSet, Source: r.Source, Subresource: r.Subresource, Restart: r.Restart, Endpoints: r.Endpoints,
		History: r.History.public(),
	}
	if values {
		stored.Digest, stored.Patch, stored.LastApplied, stored.History = r.Digest, r.Patch, r.LastApplied, r.History
		for _, path := range slices.Sorted(maps.Keys(r.Parents)) {
			stored.Parents = append(stored.Parents, storedParent{Path: path.Steps(), Owners: stored.list(r.Parents[path])})
		}
	}
	for _, f := range r.Fields {
		field := storedField{Path: f.Path.Steps(), Intent: f.Intent, Keys: f.Keys, Owners: stored.list(f.Owners), Credential: f.HasCredential}
		if f.Form != fields.Leaf {
			field.Form = f.Form
		}
		if values {
			field.Before, field.After = storeCell(f.Before, !f.Changed()), storeCell(f.After, true)
			if f.Text != nil {
				field.Before, field.After = storeCell(f.Before.Summed(), true), storeCell(f.After.Summed(), true)
			}
			field.Edit, field.Text, field.Unknown = f.Edit, f.Text, f.Unknown
			if field.Change = f.shorten(); field.Change != nil {
				field.Before, field.After = nil, nil
				if field.Change.EditFollows {
					field.Edit = nil
				}
			}
			field.Shared, field.Declared, field.DeclaredKeys = stored.list(f.Shared), f.Declared, f.DeclaredKeys
		}
		stored.Fields = append(stored.Fields, field)
	}
	return stored
}

// list adds owners to the record's list of them, and returns their places in it.
func (s *storedRecord) list(owners fields.Group) []int {
	var places []int
	for _, owner := range owners {
		s.Owners = fields.Group(s.Owners).With(owner)
		places = append(places, slices.IndexFunc(s.Owners, owner.Is))
	}
	return places
}

func storeCell(cell fields.Cell, hashIsEnough bool) *storedCell {
	if !cell.Present {
		return nil
	}
	if text, _ := cell.Value.(string); hashIsEnough && len(text) > longString {
		cell = cell.Summed()
	}
	return &storedCell{Value: cell.Value, SHA256: cell.Sum}
}

func encode(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	// Everything in a record came from JSON, so it encodes.
	_ = encoder.Encode(v)
	return strings.TrimSuffix(text.String(), "\n")
}

// A versioned is a record or a note, as it is stored.
type versioned interface{ version() int }

func (s *storedRecord) version() int { return s.Version }

// decodeVersioned blames the version before the types, since a newer format may not fit today's.
func decodeVersioned(text string, into versioned) error {
	if len(text) > MaxRecordSize {
		return fmt.Errorf("is larger than %d bytes", MaxRecordSize)
	}
	// The decoder goes on past a value of the wrong type. Its message could quote a Secret's value.
	switch err := utiljson.Unmarshal([]byte(text), into); {
	case into.version() < 1:
		return errors.New("is damaged: it is not JSON with a format version")
	case into.version() > FormatVersion:
		return fmt.Errorf("has format version %d, and this kpatch reads up to %d: use a newer kpatch", into.version(), FormatVersion)
	case err != nil:
		return errors.New("is damaged: a value has the wrong type")
	}
	return nil
}

var errOtherManager = errors.New("is damaged: it names another field manager")

// Decode reads a record. Anybody who can edit an object can edit its record, so nothing in it is taken on trust.
func Decode(text, manager string) (*Record, error) {
	var stored storedRecord
	if err := decodeVersioned(text, &stored); err != nil {
		return nil, err
	}
	if stored.Manager != manager {
		return nil, errOtherManager
	}
	r := &Record{
		Name: stored.Name, Manager: manager, Object: stored.Object, APIVersion: stored.APIVersion, Sequence: stored.Sequence, Time: stored.Time,
		Digest: stored.Digest, NeedsDryRun: stored.Open, NoUndo: stored.NoUndo, Companion: stored.Companion,
		Reason: stored.Reason, PatchSet: stored.PatchSet, Source: stored.Source, Subresource: stored.Subresource, Restart: stored.Restart, Patch: stored.Patch,
		LastApplied: stored.LastApplied, Endpoints: stored.Endpoints, Parents: fields.Owners{}, History: stored.History,
		ValuesMissing: stored.NoUndo || stored.Companion != "",
	}
	for i, field := range stored.Fields {
		f, err := field.load(stored.Owners)
		if err == nil && i > 0 && f.Path <= r.Fields[i-1].Path {
			err = errors.New("it is out of order")
		}
		if err != nil {
			return nil, fmt.Errorf("is damaged at field %d: %w", i+1, err)
		}
		f.Unknown = f.Unknown || r.ValuesMissing
		r.Fields = append(r.Fields, f)
	}
	for i, parent := range stored.Parents {
		path, err := loadPath(parent.Path)
		if err != nil {
			return nil, fmt.Errorf("is damaged at parent %d: %w", i+1, err)
		}
		appliers, err := loadOwners(parent.Owners, stored.Owners)
		if err != nil {
			return nil, fmt.Errorf("is damaged at parent %d: %w", i+1, err)
		}
		r.Parents.Set(path, appliers)
	}
	return r, nil
}

// managerIn returns the field manager that a record names, or "" if it is no record.
func managerIn(text string) string {
	var stored storedRecord
	if decodeVersioned(text, &stored) != nil {
		return ""
	}
	return stored.Manager
}

func loadPath(steps []string) (fields.Path, error) {
	path, err := fields.ParsePath(steps)
	if err == nil && !isContent(path) {
		err = fmt.Errorf("no patch can change %q", path)
	}
	return path, err
}

func loadOwners(places []int, listed []fields.Owner) (fields.Group, error) {
	var owners fields.Group
	for _, i := range places {
		if i < 0 || i >= len(listed) {
			return nil, errors.New("it names an owner that is not listed")
		}
		owners = owners.With(listed[i])
	}
	return owners, nil
}

func (s storedField) load(owners []fields.Owner) (Field, error) {
	path, err := loadPath(s.Path)
	if err != nil {
		return Field{}, err
	}
	f := Field{
		Difference: fields.Difference{Path: path, Form: cmp.Or(s.Form, fields.Leaf), Keys: s.Keys, Before: s.Before.load(), After: s.After.load()},
		Intent:     s.Intent, Edit: s.Edit, Text: s.Text, Declared: s.Declared, DeclaredKeys: s.DeclaredKeys, Unknown: s.Unknown, stored: s.Change,
		HasCredential: s.Credential,
	}
	if f.Owners, err = loadOwners(s.Owners, owners); err != nil {
		return Field{}, err
	}
	if f.Shared, err = loadOwners(s.Shared, owners); err != nil {
		return Field{}, err
	}
	switch {
	case !slices.Contains([]Intent{Set, Merge, Remove, Implied, Displace}, f.Intent),
		!slices.Contains([]fields.Form{fields.Leaf, fields.Map, fields.List}, f.Form):
		return Field{}, errors.New("its intent or form is unknown")
	case f.Text != nil && (f.Intent != Merge || f.Form != fields.Leaf || !slices.Contains(textedit.Formats, f.Text.Format)):
		return Field{}, errors.New("its edit of a string is of an unknown kind")
	case f.Before.Sum != "" && f.Changed() && f.Text == nil:
		return Field{}, errors.New("it has only a hash of the earlier value")
	case f.stored != nil:
		return f.withValuesFrom(fields.Cell{}), nil
	}
	return f, nil
}

func (s *storedCell) load() fields.Cell {
	if s == nil {
		return fields.Cell{}
	}
	return fields.Cell{Present: true, Value: s.Value, Sum: s.SHA256}
}
