package engine

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/generated"
)

// generatedFor returns the generated values to render a template with. A tenant can point an instance at
// a template of their own, so another publisher's gets only the values that the tenant could read anyway.
func (e *Engine) generatedFor(d *Desired, template Template) ([]byte, error) {
	if e.Records == nil {
		return nil, nil
	}
	record, err := e.Records.Get(template.Record)
	if err != nil {
		return nil, err
	}
	d.Secrets = append(d.Secrets, render.GeneratedValues(record)...)
	if publisher := e.Records.Publisher(template.Record); publisher == "" || publisher == template.Publisher {
		return record, nil
	}
	owned, err := d.input.Instance.ownedObjects()
	if await.Pending(err) {
		return nil, err
	}
	if err != nil {
		return nil, &Failure{Reason: ObjectsUnreadable, Retry: true,
			Err: fmt.Errorf("cannot tell which generated values carry over to this Template: %w", err)}
	}
	var texts []string
	for _, live := range owned {
		if live.ID.Namespace == d.input.Namespace {
			texts = append(texts, live.Texts()...)
		}
	}
	return onlyValuesIn(texts, record), nil
}

// storeGenerated stores the generated values before any of them is applied, and removes those of a template
// that the instance no longer has.
func (e *Engine) storeGenerated(ctx context.Context, p *Plan) error {
	d, instance := p.desired, p.desired.input.Instance
	// With no kind tracked nothing is applied, and the instance has no finalizer to remove a record by.
	if len(p.next.Kinds) == 0 && instance.Inventory.Owner().References == nil {
		return nil
	}
	for _, key := range instance.records {
		var record []byte
		var publisher string
		if i := slices.IndexFunc(d.input.Templates, func(t Template) bool { return t.Record == key }); i >= 0 {
			record, publisher = d.renders[i].Generated, d.input.Templates[i].Publisher
		}
		stored, err := e.Records.Get(key)
		if err == nil && (!bytes.Equal(stored, record) || e.Records.Publisher(key) != publisher) {
			err = e.Records.PutFrom(ctx, key, record, publisher)
		}
		if err != nil {
			return &Failure{Reason: ApplyFailed, Err: err, Retry: true}
		}
	}
	return nil
}

// GeneratedValues returns the instance's stored passwords and keys, for masking when there is no Desired.
func (i *Instance) GeneratedValues() []string {
	var values []string
	for _, key := range i.records {
		record, _ := i.engine.Records.Get(key) // A record that cannot be read has not been rendered with either.
		values = append(values, render.GeneratedValues(record)...)
	}
	return values
}

// InheritGenerated gives an instance that was restored into another namespace the generated values of its
// original. Anybody can forge the marks that name the original, so it gets only those values that its
// restored objects hold anyway.
//
// It is for an instance whose record has its own namespace and name, and must come before anything that
// updates the marks. everApplied says that an unreadable kind cannot be hiding such objects.
func (i *Instance) InheritGenerated(ctx context.Context, everApplied bool) error {
	records, key := i.engine.Records, i.records[0]
	if own, err := records.Get(key); own != nil || err != nil {
		return err
	}
	items, err := i.Inventory.Candidates()
	if await.Pending(err) {
		return err
	}
	var origin types.NamespacedName
	var texts []string
	for _, item := range items {
		if i.Inventory.Owns(item.Live) {
			return nil
		}
		if from, restored := i.Inventory.Origin(item.Live); restored {
			origin = from
			texts = append(texts, item.Texts()...)
		}
	}
	if err != nil && !apierrors.IsForbidden(err) && !everApplied {
		// New values would replace those in the objects that could not be seen.
		return &Failure{Reason: ApplyFailed, Retry: true,
			Err: fmt.Errorf("cannot tell whether this instance was restored with generated values: %w", err)}
	}
	if len(texts) == 0 {
		return nil
	}
	record, err := records.Get(origin)
	if err != nil {
		return err
	}
	return records.Put(ctx, key, onlyValuesIn(texts, record))
}

// onlyValuesIn narrows a record to the values that are in the texts, and could not have got there by guessing.
func onlyValuesIn(texts []string, record []byte) []byte {
	return generated.Keep(record, func(value string) bool {
		value = strings.TrimSpace(value)
		return !guessable(value) && slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, value) })
	})
}

// guessable draws the line at about 40 bits: 7 random letters, or 12 digits.
func guessable(value string) bool {
	return len(value) < 7 || (len(value) < 12 && strings.Trim(value, "-0123456789") == "")
}
