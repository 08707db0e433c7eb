package testcluster

import (
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// completeFile marks a folder of the cache whose install has ended well.
const completeFile = "complete"

func cacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "kpatch"), err
}

func installed(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, completeFile))
	return err == nil
}

// installOnce has install fill dir, unless that has been done. Other processes wait for it meanwhile.
func installOnce(dir string, install func() error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	unlock, err := lockedfile.MutexAt(dir + ".lock").Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if installed(dir) {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil { // An interrupted install may have left a part.
		return err
	}
	if err := install(); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, completeFile), nil, 0o644)
}
