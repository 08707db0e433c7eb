package report

import (
	"cmp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/run"
)

// These are what the overview says of a cluster that gave no standing for a patch.
const (
	absent  run.Standing = "absent"
	unknown run.Standing = "unknown"
)

// printOverview follows the table of status --contexts with a line for each patch:
// "web.yaml: in place in staging, prod-1; drifted in prod-2".
func (r *Reporter) printOverview(outcome run.Outcome) {
	if r.Layout != Table || r.Format != Text || r.Quiet || len(outcome.Contexts) < 2 {
		return
	}
	results := slices.DeleteFunc(slices.Clone(outcome.Results), func(result *run.Result) bool { return result.Patch == "" })
	for _, patch := range groupBy(results, func(result *run.Result) string { return result.Patch }) {
		standings := worstByContext(patch)
		standingIn := func(context run.ContextOutcome) run.Standing {
			if context.Unread {
				return unknown
			}
			return cmp.Or(standings[context.Name], absent)
		}
		groups := groupBy(outcome.Contexts, func(context run.ContextOutcome) string { return string(standingIn(context)) })
		parts := mapped(groups, func(group []run.ContextOutcome) string {
			names := mapped(group, func(context run.ContextOutcome) string { return context.Name })
			// The clusters that need attention are all named.
			if standing := standingIn(group[0]); standing != run.InPlace {
				return strings.ReplaceAll(string(standing), "-", " ") + " in " + strings.Join(names, ", ")
			}
			return "in place in " + someOf(names)
		})
		r.stderr.println(oneLine(patch[0].Patch + ": " + strings.Join(parts, "; ")))
	}
}

// worstByContext calls a patch in place in a cluster only if it is so on every object there. Drift outweighs all else.
func worstByContext(results []*run.Result) map[string]run.Standing {
	standings := map[string]run.Standing{}
	for _, result := range results {
		standing, soFar := result.Standing, standings[result.Context]
		if result.Err != nil {
			standing = unknown
		}
		if standing == run.Drifted || standing != "" && (soFar == "" || soFar == run.InPlace) {
			standings[result.Context] = standing
		}
	}
	return standings
}
