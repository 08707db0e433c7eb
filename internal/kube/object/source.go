package object

import (
	"encoding/hex"
	"path"
	"strings"
)

// Source says where a patch is kept. It is zero for an inline patch, and in the records of the first two releases.
// Undo records store it under these keys.
type Source struct {
	// Origin is the remote of the file's git work tree, as host and path.
	Origin string `json:"origin,omitempty"`
	// File is the path from the root of the work tree. Outside git it is the base name.
	File string `json:"file,omitempty"`
	// PathHash is set outside git. It recognises the file's absolute path, which is itself never stored.
	PathHash string `json:"pathHash,omitempty"`
}

// LooseFile returns the source of a file outside git, from its absolute path with forward slashes.
func LooseFile(absolute string) Source {
	sum := UUID(absolute)
	return Source{File: path.Base(absolute), PathHash: hex.EncodeToString(sum[:pathHashBytes])}
}

// pathHashBytes makes the hash the same as the end of the file's generated manager.
const pathHashBytes = 4

// IsForeignTo reports whether two sources are known to be in different repositories. Hosting services ignore case.
func (s Source) IsForeignTo(other Source) bool {
	return s.Origin != "" && other.Origin != "" && !strings.EqualFold(s.Origin, other.Origin)
}

// SharesOriginWith reports whether two sources are known to be in the same repository.
func (s Source) SharesOriginWith(other Source) bool {
	return s.Origin != "" && strings.EqualFold(s.Origin, other.Origin)
}

// SourceOfName returns the file that a patch's name stands for, or a zero Source if the name is not a manifest's.
// The manager tells whether that name is a path in a work tree, or the base name of a file outside git.
func SourceOfName(patch Identity) Source {
	file := patch.Unnumbered()
	switch {
	case !IsGenerated(patch.Manager) || !manifestSuffix.MatchString(strings.ToLower(file)):
		return Source{}
	case Derived(patch.Name, patch.Name).Manager == patch.Manager:
		return Source{File: file}
	}
	// The manager of a numbered patch has another hash, which leaves only the base name to go by.
	return Source{File: file, PathHash: patch.Manager[len(patch.Manager)-hex.EncodedLen(pathHashBytes):]}
}
