package values

import (
	"errors"
	"os"
	"strings"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// A file is one values file. Its root has no value if the file holds only comments.
type file struct{ root *yamldoc.Node }

// readFile takes the file's size off room.
func readFile(path string, room *int) (*file, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, yamldoc.CannotRead(path, err)
	}
	defer opened.Close()
	source := &yamldoc.Source{Name: path}
	size, err := source.Fill(opened, max(*room, 0))
	if *room -= size; err != nil {
		return nil, err
	}
	if strings.TrimSpace(source.Text) == "" {
		// The values of an earlier file would go to the cluster in the place of these.
		return nil, problem.At(problem.Position{File: path}, problem.Invalid, "the file is empty; check the command that fills it, or write {} if it is to give no values")
	}
	documents, err := yamldoc.Split([]*yamldoc.Source{source})
	if err != nil {
		return nil, err
	}
	f := &file{root: &yamldoc.Node{}}
	for _, document := range documents {
		if err := f.add(document); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *file) add(document *yamldoc.Document) error {
	roots, err := document.Parse()
	for _, root := range roots {
		switch findings := root.Decode(false); {
		case len(findings.Errors) > 0:
			return errors.Join(findings.Errors...)
		case root.Value == nil:
		case root.Map() == nil:
			return problem.At(root.At, problem.Invalid, "a values file is a map in YAML or JSON, such as replicas: 3; put a colon and a space after each name")
		case f.root.Value != nil:
			return problem.At(root.At, problem.Invalid, "a values file holds one document; join them, or give each with a --values of its own")
		default:
			f.root = root
		}
	}
	return err
}

// nodesNamed finds a name beneath a node, where a key may have dots of its own.
// A key on the way that holds no map is found too, since it hides all that an earlier file has beneath it.
func nodesNamed(n *yamldoc.Node, name string) (found, hiding []*yamldoc.Node) {
	for end := range len(name) + 1 {
		if end < len(name) && name[end] != '.' || !n.Has(name[:end]) {
			continue
		}
		switch below := n.Key(name[:end]); {
		case end == len(name):
			found = append(found, below)
		case below.Map() == nil:
			hiding = append(hiding, below)
		default:
			more, moreHiding := nodesNamed(below, name[end+1:])
			found, hiding = append(found, more...), append(hiding, moreHiding...)
		}
	}
	return found, hiding
}

func valueAt(n *yamldoc.Node, name string) Value {
	v := Value{Name: name, Data: n.Value, IsPlain: n.IsPlain(), Origin: n.At.String(), File: n.At.File}
	var isText bool
	if v.Spelling, isText = n.Value.(string); !isText {
		v.Spelling, _ = n.Text()
	}
	return v
}
