package main

import (
	"context"
	"strconv"
)

var growthColumns = row{"Growth", "Size", "CPU seconds", "At ten times the size"}

// growth is a case whose cost should follow its size. It goes by kpatch's own CPU time, which the server's does not blur.
func (b *bench) growth(name string, size int, at func(size int) (w workload, command []string)) benchCase {
	return benchCase{"Growth: " + name, func(ctx context.Context) ([]row, error) {
		sized := func(size int) *contender {
			w, command := at(size)
			return b.newSite(w).running(1, command...)
		}
		usual, large := sized(size), sized(10*size)
		if err := b.takeTurns(ctx, usual, large); err != nil {
			return nil, err
		}
		return []row{{name, strconv.Itoa(size), usual.cpuSeconds().String(), large.cpuSeconds().String()}}, nil
	}}
}

func (b *bench) growthCases() []benchCase {
	configMap, podTemplate := "configmap/"+objectName(0), "podtemplate/"+objectName(0)
	onContainer := func(size int, patch string) (workload, []string) {
		// The record of thousands of entries would not fit in an annotation.
		return workload{objects: 1, create: podTemplateWith(size), input: patch}, b.apply(podTemplate, "--force", "--no-undo")
	}
	onText := func(text, patch string) (workload, []string) {
		return workload{objects: 1, create: configMapWith(text), input: patch}, b.apply(configMap, "--force")
	}
	reverting := func(w workload, apply []string) (workload, []string) {
		w.first = apply
		return w, []string{b.kpatch, "revert", "-f", inputFile, configMap}
	}
	app := func(content string) string { return "template: {spec: {containers: [{name: app, " + content + "}]}}" }
	// Even under --no-undo a record lists the patch's fields, and those of 2,000 variables do not fit.
	const noRecord = "metadata: {annotations: {kpatch.io/once: true}}\n"
	const label = "metadata: {labels: {team: shop}}"
	return []benchCase{
		b.growth("Merge `args`", 500, func(n int) (workload, []string) {
			return onContainer(n, app("args: [{$patch: merge}, "+numbered(n, "--new-%d=b", ", ")+"]"))
		}),
		b.growth("Add `env` entries", 200, func(n int) (workload, []string) {
			return onContainer(n, noRecord+app("env: ["+numbered(n, "{name: NEW_%d, value: b}", ", ")+"]"))
		}),
		b.growth("Change entries by `$key`", 200, func(n int) (workload, []string) {
			return onContainer(n, "template: {spec: {tolerations: [{$patch: merge, $key: key}, "+numbered(n, "{key: k%d, value: b}", ", ")+"]}}")
		}),
		b.growth("KiB under `$yaml`", 90, func(n int) (workload, []string) { return onText(roles(n), rolesEdit) }),
		b.growth("Revert stacked patches", 10, func(n int) (workload, []string) {
			return reverting(onText("", numbered(n, "data: {key%d: a}", "\n---\n")))
		}),
		b.growth("Unchanged batches", 100, func(n int) (workload, []string) {
			w := workload{objects: n, create: createConfigMap, input: label, first: b.apply("configmaps", "--all"), unchanged: true}
			return w, b.apply("configmaps", "--all", "--batch", "1")
		}),
		b.growth("Stages", 10, func(n int) (workload, []string) {
			command := b.apply(configMap)
			for i := range n {
				command = append(command, "--contexts", contextName(i))
			}
			return workload{objects: 1, create: createConfigMap, input: label, contexts: n}, command
		}),
	}
}
