package render

// weigh estimates the memory that a result's objects take once decoded, and errs on the high side.
func (r *Result) weigh() (weight int64) {
	for _, d := range r.documents {
		weight += d.weigh()
	}
	for _, h := range r.hooks {
		weight += h.weigh()
	}
	for _, file := range r.crds {
		weight += file.Weight
	}
	return weight
}

func (d document) weigh() int64 {
	// These are bytes. Even a map of one entry allocates space for eight.
	const perMap, perEntry = 400, 80
	weight, quoted := int64(len(d.Object)), false
	for i := 0; i < len(d.Object); i++ {
		switch c := d.Object[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{':
			weight += perMap
		case c == '[' || c == ',':
			weight += perEntry
		}
	}
	return weight
}
