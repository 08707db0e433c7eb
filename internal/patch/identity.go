package patch

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/textedit"
)

// Clusters store identities, so nothing in this file may ever give another result for the same patch.

// Fingerprint hashes the tree of paths beneath a node, and so is the same for a patch that only gives other values.
// A scalar, a removal and an empty map all have no paths.
func Fingerprint(n Node) [sha256.Size]byte {
	return sha256.Sum256([]byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(branchesOf(n)))), "\n")))
}

func branchesOf(n Node) []string {
	var branches []string
	switch n := n.(type) {
	case *Directive:
		if n.Word == string(textedit.Lines) {
			return lineBranches(fields.Holding(n.Argument.Data()).Entries())
		}
		return []string{branch("field", n.Word, n.Argument)}
	case *Map:
		for key, part := range n.Fields {
			branches = append(branches, branch("field", key, part))
		}
	case *List:
		for _, given := range fields.ReadList(fields.Holding(n.data).Entries()).Deletions {
			branches = append(branches, branch("delete", given, nil))
		}
		for _, entry := range n.Entries {
			branches = append(branches, entryBranches(entry, n)...)
		}
	}
	return branches
}

func entryBranches(entry Node, list *List) []string {
	if len(list.Keys) > 0 {
		return []string{branch("key", fields.Identity(byValue(entry.Data()), list.Keys), entry)}
	}
	if list.Verb == fields.VerbMerge {
		return []string{branch("merge", fields.Plain(entry.Data()), nil)}
	}
	if name, named := byValue(fields.Holding(entry.Data()).Key("name").Value).(string); named {
		return []string{branch("entry", name, entry)}
	}
	return branchesOf(entry)
}

// lineBranches describes $lines. Like a merged entry, a line counts by its content,
// unless it says what it replaces: then a new value continues the patch.
func lineBranches(rules []any) []string {
	var branches []string
	for _, rule := range rules {
		if replaces := fields.Holding(rule).Key("replaces"); replaces.Present {
			if within := fields.Holding(rule).Key("within"); within.Present {
				replaces.Value = []any{replaces.Value, within.Value}
			}
			branches = append(branches, branch("replaces", replaces.Value, nil))
			continue
		}
		if text, isText := rule.(string); isText {
			rule = strings.TrimSpace(text)
		}
		branches = append(branches, branch("line", rule, nil))
	}
	return branches
}

func branch(sort string, label any, below Node) string {
	digest := Fingerprint(below)
	return sort + " " + fields.JSON(byValue(label)) + " " + hex.EncodeToString(digest[:])
}

// byValue leaves out how numbers are spelt, which is no part of an identity.
func byValue(data any) any {
	return fields.Rewritten(data, nil, textedit.Inexact)
}
