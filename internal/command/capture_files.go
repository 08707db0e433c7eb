package command

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// document returns the patch, beneath its notes as comments. Those quote keys from the cluster, which must not start a line of their own.
func (c captured) document() string {
	var comments strings.Builder
	for _, note := range c.notes {
		quoted := strconv.Quote(note)
		comments.WriteString("# " + strings.ReplaceAll(quoted[1:len(quoted)-1], "##", `#\#`) + "\n")
	}
	return comments.String() + c.Text
}

// maxFileStem leaves room for a hash and an extension in the 255 bytes that file systems allow.
const maxFileStem = 200

var unsafeInFileName = regexp.MustCompile(`[^a-z0-9.-]+`)

func (c captured) pathIn(folder string) string {
	return filepath.Join(folder, fileName(c.context, c.Ref))
}

// fileName reads shop_deployment_web.yaml, after any context. Where that is not the object's very name, as with system:node, a hash keeps two objects apart.
func fileName(context string, ref object.Ref) string {
	kind := strings.ToLower(ref.Kind)
	if !kinds.IsBuiltin(ref.GroupKind()) {
		kind += "." + ref.GroupKind().Group
	}
	parts := []string{context, ref.Namespace, kind, ref.Name}
	exact := view.Join("_", parts...)
	for i, part := range parts {
		parts[i] = strings.TrimLeft(unsafeInFileName.ReplaceAllString(strings.ToLower(part), "-"), ".-")
	}
	stem := view.Join("_", parts...)
	if stem != exact || len(stem) > maxFileStem {
		stem = stem[:min(len(stem), maxFileStem)] + "_" + object.UUID(exact).String()[:8]
	}
	return stem + ".yaml"
}

// writeFiles gives each patch a file, and returns their paths as lines. It writes none if one is there with other content.
func writeFiles(folder string, patches []captured) (listing string, err error) {
	missing := map[string]captured{}
	for _, c := range patches {
		path := c.pathIn(folder)
		listing += path + "\n"
		_, statErr := os.Lstat(path)
		// What cannot be read, such as a link that leads nowhere, counts as other content.
		switch text, _ := os.ReadFile(path); {
		case errors.Is(statErr, fs.ErrNotExist):
			missing[path] = c
		case statErr != nil:
			return "", cannotWrite(folder, statErr)
		case strings.ReplaceAll(string(text), "\r\n", "\n") != c.document():
			err = errors.Join(err, problem.At(problem.Position{File: path}, problem.Invalid,
				"has other content, and capture overwrites no file; capture into another folder, or to stdout, and merge the two"))
		}
	}
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return "", cannotWrite(folder, err)
	}
	for path, c := range missing {
		if err := createFile(path, c.document(), c.HasSecrets); err != nil {
			return "", err
		}
	}
	return listing, nil
}

// createFile never overwrites, and leaves no part of a file behind. Only its owner can read one that holds secrets.
func createFile(path, text string, hasSecrets bool) error {
	mode := fs.FileMode(0o666)
	if hasSecrets {
		mode = 0o600
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return cannotWrite(path, err)
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(cannotWrite(path, err), os.Remove(path))
	}
	return nil
}

func cannotWrite(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return problem.At(problem.Position{File: path}, problem.Invalid, "cannot be written: %w", err)
}
