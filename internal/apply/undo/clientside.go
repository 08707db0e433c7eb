package undo

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// clientApplier is the object's client-side owner. The zero value stands for none.
type clientApplier struct {
	owners fields.Group
	// config is what it applied last, and digest identifies that.
	config *fields.Finder
	digest string
}

// clientApplierOf ignores a copy in another API version, whose fields may have other paths.
func clientApplierOf(s State, apiVersion string) clientApplier {
	path := annotationPath(object.LastApplied)
	owners := slices.DeleteFunc(slices.Clone(s.Owners[path]), fields.Owner.Applies)
	text, _ := fields.ValueAt(s.Content, path).Value.(string)
	var config map[string]any
	if len(owners) == 0 || utiljson.Unmarshal([]byte(text), &config) != nil || config["apiVersion"] != apiVersion || isEcho(config, s.Home) {
		return clientApplier{}
	}
	sum := sha256.Sum256([]byte(text))
	return clientApplier{owners: owners, config: fields.NewFinder(config), digest: hex.EncodeToString(sum[:8])}
}

// isEcho reports whether what a client applied was read from the patched object, as by kubectl get | kubectl apply.
// It then repeats the patch's values, and decides nothing about them. A record that is beside its object leaves only the uid to tell.
func isEcho(config map[string]any, home Home) bool {
	metadata := fields.Holding(config).Key("metadata")
	annotations, _ := metadata.Key("annotations").Value.(map[string]any)
	for key := range annotations {
		if strings.HasPrefix(key, object.UndoPrefix) {
			return true
		}
	}
	return home.Beside && metadata.Key("uid").Present
}

// declared returns what the client-side owner gives for a field.
func (c clientApplier) declared(path fields.Path) fields.Cell {
	if c.config == nil {
		return fields.Cell{}
	}
	return c.config.Given(path)
}

// setsAsText reports whether the client-side owner of a Secret gives a key of its data under stringData.
func (c clientApplier) setsAsText(path fields.Path) bool {
	return c.declared(fields.At("kind")).Value == "Secret" && path.Parent() == fields.At("data") && c.declared(fields.At("stringData", path.Name())).Present
}

// noteDeclaredParent adds the nearest map above a path that the client-side owner gives, unless the record has it as a field.
func (c clientApplier) noteDeclaredParent(record *Record, path fields.Path) {
	for above := range path.Ancestors() {
		if !c.declared(above).Present {
			continue
		}
		if isContent(above) && !above.IsEntry() && record.Field(above) == nil {
			record.Parents.Set(above, record.Parents[above].With(c.owners...))
		}
		return
	}
}

// value returns what the client-side owner gives for a field, as the object stores it.
func (c clientApplier) value(path fields.Path) fields.Cell {
	if c.setsAsText(path) {
		text, _ := c.declared(fields.At("stringData", path.Name())).Value.(string)
		return fields.Holding(base64.StdEncoding.EncodeToString([]byte(text)))
	}
	return c.declared(path)
}

// LastApplied returns what the object's client-side owner has applied last, and who that is. Both are nil if that tells nothing:
// it has none, or a hand edit has written the copy, as kubectl edit --save-config does.
func (s State) LastApplied(apiVersion string) (map[string]any, fields.Group) {
	client := clientApplierOf(s, apiVersion)
	if client.digest == "" || isByHand(client.owners) {
		return nil, nil
	}
	config, _ := client.config.Find("").Value.(map[string]any)
	return config, client.owners
}
