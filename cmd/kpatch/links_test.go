package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedBlock  = regexp.MustCompile("(?ms)^```.*?^```")
	codeSpan     = regexp.MustCompile("`[^`\n]*`")
	markdownLink = regexp.MustCompile(`\]\(([^)]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
)

const (
	readmePath = "../../README.md"
	docsPath   = "../../docs"
)

func pagesOfDocs(t *testing.T) []string {
	t.Helper()
	var pages []string
	err := filepath.WalkDir(docsPath, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			pages = append(pages, path)
		}
		return err
	})
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no pages in %s: %v", docsPath, err)
	}
	return pages
}

func prose(t *testing.T, page string) string {
	t.Helper()
	return fencedBlock.ReplaceAllString(readPage(t, page), "")
}

// anchors spells a page's headings as GitHub does in links.
func anchors(t *testing.T, page string) []string {
	t.Helper()
	var found []string
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		found = append(found, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return found
}

func TestManualsLinksResolve(t *testing.T) {
	for _, page := range append(pagesOfDocs(t), readmePath, "../../CHANGELOG.md") {
		for _, match := range markdownLink.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(t, page), ""), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			target := page
			path, anchor, hasAnchor := strings.Cut(match[1], "#")
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", page, match[1], err)
			} else if hasAnchor && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, but that page has only %v", page, match[1], anchors(t, target))
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme := readPage(t, readmePath)
	for _, page := range pagesOfDocs(t) {
		if link := "(" + strings.TrimPrefix(filepath.ToSlash(page), "../../") + ")"; !strings.Contains(readme, link) {
			t.Errorf("the README has no link %s", link)
		}
	}
}
