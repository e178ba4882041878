package engine

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// CopyResult is what became of one Copy.
type CopyResult struct {
	Source, Target object.ID

	// object is nil if there is nothing to apply.
	object *apply.Object
	err    error
}

// Err says why the copy could not be made or applied.
func (c *CopyResult) Err() error {
	if c.object != nil && c.object.Err != nil {
		return fmt.Errorf("%s: %w", c.object.ID, c.object.Err)
	}
	return c.err
}

// Waiting says what must happen before the copy can be applied, if anything must.
func (c *CopyResult) Waiting() string {
	if c.object == nil {
		return ""
	}
	return c.object.Waiting
}

func (d *Desired) addCopies() {
	if len(d.input.Copies) == 0 {
		return
	}
	taken := d.IDs()
	for _, c := range d.input.Copies {
		result := &CopyResult{Source: c.Source, Target: c.Target}
		switch {
		case c.Source == c.Target:
		case taken.Has(c.Target):
			result.err = fmt.Errorf("the Template gives %s twice; remove one", c.Target)
		case c.Err != nil:
			result.err = c.Err
		default:
			result.object, result.err = d.addCopy(c.Object)
		}
		taken.Insert(c.Target)
		d.Copies = append(d.Copies, result)
	}
}

func (d *Desired) addCopy(u *unstructured.Unstructured) (*apply.Object, error) {
	objects, err := apply.Prepare([]manifest.Document{{Object: u}}, d.input.Namespace, d.Kinds)
	if err != nil {
		return nil, err
	}
	objects[0].Copy = true
	d.Objects = append(d.Objects, objects[0])
	return objects[0], nil
}
