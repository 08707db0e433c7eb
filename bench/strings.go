package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// A textCase is a kind of text, made of an entry that is repeated, and an edit of it.
type textCase struct{ directive, opening, entry, closing, patch string }

func textCases() []textCase {
	return []textCase{
		{"$yaml", "", "- rolearn: role-%d\n  username: user\n  groups: [a, b]\n", "",
			"[{$patch: merge, $key: rolearn}, {rolearn: role-0, username: changed}, {rolearn: new, groups: [c]}]"},
		{"$json", `{"auths":{`, `"registry-%d":{"auth":"dXNlcjpwYXNzd29yZA=="},`, `"last":{}}}`, "{auths: {registry-0: null, new: {auth: x}}}"},
		{"$lines", "", "p, role:team-%d, applications, get, */*, allow\n", "", "[{text: first, after: 'team-0,'}, last]"},
	}
}

func (c textCase) workload(kib int) workload {
	var text strings.Builder
	for i := 0; text.Len() < kib<<10; i++ {
		fmt.Fprintf(&text, c.entry, i)
	}
	document := "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  text: {" + c.directive + ": " + c.patch + "}\n"
	return workload{name: fmt.Sprintf("Edit %d KiB with %s", kib, c.directive), objects: 1, named: 1, kind: kind{document, configMapWith(c.opening + text.String() + c.closing)}, kpatch: []string{"apply", "--force"}}
}

func configMapWith(text string) func(ctx context.Context, client kubernetes.Interface, namespace, name string) error {
	return func(ctx context.Context, client kubernetes.Interface, namespace, name string) error {
		_, err := client.CoreV1().ConfigMaps(namespace).Create(ctx,
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"text": text}}, metav1.CreateOptions{FieldManager: "installer"})
		return err
	}
}

// compareTexts edits a string and one of ten times its size. Each row also gives the size of the undo record.
func (b *bench) compareTexts(ctx context.Context, chosen *regexp.Regexp) error {
	for _, c := range textCases() {
		for _, kib := range []int{90, 900} {
			w := c.workload(kib)
			if !chosen.MatchString(w.name) {
				continue
			}
			ours, _, err := b.compare(ctx, w)
			if err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
			size, err := b.takeRecordSize(ctx)
			if err != nil {
				return err
			}
			w.name += fmt.Sprintf(" (a record of %d bytes)", size)
			printRow(w, ours, ours)
		}
	}
	return nil
}

// takeRecordSize returns the size of the largest annotation on an edited ConfigMap, and deletes those, which weigh on the server.
func (b *bench) takeRecordSize(ctx context.Context) (int, error) {
	found, err := b.Client.CoreV1().ConfigMaps("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + objectName(0)})
	if err != nil {
		return 0, err
	}
	size := 0
	for _, edited := range found.Items {
		if edited.Data["text"] == "" {
			continue
		}
		for _, record := range edited.Annotations {
			size = max(size, len(record))
		}
		if err := b.Client.CoreV1().ConfigMaps(edited.Namespace).Delete(ctx, edited.Name, metav1.DeleteOptions{}); err != nil {
			return 0, err
		}
	}
	return size, nil
}
