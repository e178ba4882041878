package generated

// Release says how a chart was rendered. An instance's status says so too, but a restore loses that.
type Release struct {
	// Inputs is the digest of the chart's inputs. It is empty in a record that Keep has filtered.
	Inputs string `json:"inputs,omitempty"`
	// Revision is 1 for an install, and one more for each upgrade.
	Revision int32 `json:"revision"`
	// Reinstall says that this revision is rendered as an install all the same.
	Reinstall bool `json:"reinstall,omitempty"`
}

// Rendered returns the revision that the chart sees, which is 1 for an install.
func (r Release) Rendered() int {
	if r.Reinstall {
		return 1
	}
	return max(int(r.Revision), 1)
}

// LastRelease returns the recorded release, or the zero value. A rotation does not discard it.
func (s *Store) LastRelease() Release { return s.Release }

// KeepRelease puts a release into the next record.
func (s *Store) KeepRelease(release Release) { s.nextRelease = release }

// KeepsRelease reports whether the next record has a release.
func (s *Store) KeepsRelease() bool { return s.nextRelease != Release{} }

// KeepsRender reports whether the next record has a render.
func (s *Store) KeepsRender() bool { return s.nextRender != nil }

// RotatedRender reports whether a rotation has discarded a render, and so the chart's own random values.
func (s *Store) RotatedRender() bool { return s.rotatedRender }

// RotatedRelease reports whether a rotation has met a record with a release.
func (s *Store) RotatedRelease() bool { return s.rotated && s.Release != Release{} }

// HasRender reports whether the record that was read has a render, for whichever inputs.
func (s *Store) HasRender() bool { return s.Render != nil }

// WithoutRenders returns what is stored, less each layer's render and release, so that the chart is rendered afresh.
func WithoutRenders(stored []byte) []byte {
	r, err := decode(stored)
	if err != nil || !r.isReadable() {
		return stored
	}
	r.Render, r.Release = nil, Release{}
	for i, layer := range r.Earlier {
		r.Earlier[i].Record = WithoutRenders(layer.Record)
	}
	stripped, _ := r.encode() // It was decoded a moment ago.
	return stripped
}
