package planner

// WithEndpoints returns the plan with each patch's Endpoints in the record that it writes. Those of its earlier version stay,
// since an edit may find the Service already emptied. The caller may fill in Endpoints after planning, and call this again.
func (p Plan) WithEndpoints() Plan {
	for i, step := range p.Steps {
		manager := step.Identity.Manager
		if !step.Changed || step.Reverts || step.patch == nil || step.Record == nil || p.After.Record(manager) == nil {
			continue
		}
		ports := step.patch.Endpoints
		if earlier := p.Before.Record(p.formerManager(manager)); earlier != nil {
			ports = ports.With(earlier.Endpoints)
		}
		if len(ports) == 0 {
			continue
		}
		stored, verified := *p.After.Record(manager), *step.Record
		stored.Endpoints, verified.Endpoints = ports, ports
		p.After = p.After.With(manager, &stored)
		p = p.editStep(i, func(step *Step) { step.Record = &verified })
	}
	return p
}
