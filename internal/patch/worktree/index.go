package worktree

import (
	"bytes"
	"encoding/binary"
)

// index is what kpatch reads of git's index, whose format is in gitformat-index(5).
type index struct {
	// blobs has the name of each file's content, by the file's path.
	blobs map[string][]byte
	// hasStagedChanges is set when the index has changed since git last made it from a commit, or a commit from it.
	hasStagedChanges bool
}

// The sizes of the index's parts, in bytes, and the bit of an entry's flags which says that more flags follow.
const (
	indexHeaderSize     = 12
	entryStatSize       = 40
	entryFlagsSize      = 2
	entryAlignment      = 8
	extensionHeaderSize = 8
	extendedFlag        = 0x4000
)

// parseIndex reads versions 2 to 4. Anything else gives an index with no files.
func parseIndex(data []byte, hashSize int) index {
	if len(data) < indexHeaderSize || !bytes.HasPrefix(data, []byte("DIRC")) {
		return index{}
	}
	version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
	if version < 2 || version > 4 {
		return index{}
	}
	blobs, rest, path := map[string][]byte{}, data[indexHeaderSize:], ""
	for range count {
		var size int
		if path, size = readEntry(rest, hashSize, version == 4, path); size == 0 {
			return index{}
		}
		blobs[path], rest = rest[entryStatSize:][:hashSize], rest[size:]
	}
	return index{blobs: blobs, hasStagedChanges: lacksRootTree(rest)}
}

// readEntry returns the path and the size of the entry at the start of data. The size is 0 if it is damaged.
// A compressed entry has only the end of its path, and says how much of the one before to drop.
func readEntry(data []byte, hashSize int, isCompressed bool, before string) (path string, size int) {
	size = entryStatSize + hashSize + entryFlagsSize
	if len(data) <= size+entryFlagsSize {
		return "", 0
	}
	if binary.BigEndian.Uint16(data[size-entryFlagsSize:])&extendedFlag != 0 {
		size += entryFlagsSize
	}
	if isCompressed {
		dropped, width := readOffset(data[size:])
		if dropped < 0 || dropped > len(before) {
			return "", 0
		}
		path, size = before[:len(before)-dropped], size+width
	}
	end, _, _ := bytes.Cut(data[size:], []byte{0})
	if size += len(end) + 1; !isCompressed {
		size = (size + entryAlignment - 1) / entryAlignment * entryAlignment
	}
	if size > len(data) {
		return "", 0
	}
	return path + string(end), size
}

// readOffset reads git's own form of a number, in which each byte has seven bits, and its eighth says that another follows.
func readOffset(data []byte) (value, width int) {
	const more = 0x80
	value = -1
	for i, b := range data {
		if value = (value+1)<<7 | int(b&^more); b&more == 0 {
			return value, i + 1
		}
	}
	return -1, 0
}

// lacksRootTree looks at the cache of trees among the extensions. Staging a change marks the root there with a count of -1.
func lacksRootTree(extensions []byte) bool {
	for len(extensions) > extensionHeaderSize {
		content := extensions[extensionHeaderSize:]
		if bytes.HasPrefix(extensions, []byte("TREE")) {
			return bytes.HasPrefix(content, []byte("\x00-"))
		}
		extensions = content[min(int64(binary.BigEndian.Uint32(extensions[4:])), int64(len(content))):]
	}
	return false
}
