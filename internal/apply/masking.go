package apply

import (
	"slices"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/kube/credential"
	"kpatch.io/kpatch/internal/kube/fields"
)

// learnFromPlan has the earlier values masked too, and those that only the change shows to be credentials.
func (e Engine) learnFromPlan(plan planner.Plan) {
	if e.Secrets == nil {
		return
	}
	records := slices.Concat(plan.Before.Records, plan.Before.WithCompanions())
	if plan.Changes() {
		records = append(records, plan.After.Records...)
		e.Secrets.Add(credential.Moved(plan.Before.Content, plan.After.Content)...)
	}
	for _, record := range records {
		if !plan.Ref.IsSecret() {
			e.Secrets.Add(record.Credentials()...)
			continue
		}
		earlier := map[string]any{}
		for _, f := range record.Fields {
			if f.Path.Parent() == fields.At("data") {
				earlier[string(f.Path)] = f.Before.Value
			}
		}
		e.Secrets.Learn(map[string]any{"data": earlier})
	}
}
