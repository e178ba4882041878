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
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/generated"
)

// readRecords reads all of the instance's records, including that of a template which it no longer has.
func (e *Engine) readRecords(d *Desired) error {
	if d.input.Instance == nil {
		return nil
	}
	d.records = map[types.NamespacedName][]byte{}
	for _, key := range d.input.Instance.records {
		record, err := e.Records.Get(key)
		if err != nil {
			return err
		}
		if record != nil {
			d.records[key], d.Secrets = record, append(d.Secrets, render.GeneratedValues(record)...)
		}
	}
	return nil
}

// generatedFor returns the generated values to render a template with. A tenant can point an instance at
// a template of their own, so another publisher's gets only the values that the tenant could read anyway.
func (e *Engine) generatedFor(d *Desired, template Template) ([]byte, error) {
	record := d.records[template.Record]
	if record == nil {
		return nil, nil
	}
	if d.takeover.starts() {
		// An install that has failed on the release's objects must not be replayed in place of the upgrade.
		record = generated.WithoutRenders(record)
	}
	layers := generated.Split(record, e.Records.Publisher(template.Record))
	isForeign := func(layer generated.Layer) bool {
		return layer.Publisher != "" && layer.Publisher != template.Publisher
	}
	rotated, before := generated.SplitRotation(layers)
	withdrawn := len(before) > 0 && template.Request.Rotation == ""
	if !withdrawn && !slices.ContainsFunc(layers, isForeign) {
		return record, nil
	}
	owned, err := d.input.Instance.ownedObjects()
	if err != nil {
		return nil, unreadable("which generated values carry over", err)
	}
	// A rotation whose annotation is gone goes on only if one of its values is in use.
	if withdrawn && !showAny(textsOf(owned, ""), generated.Values(generated.Join(rotated))) {
		layers = before
	}
	texts := textsOf(owned, d.input.Namespace)
	for i, layer := range layers {
		if isForeign(layer) {
			layers[i].Record = onlyValuesIn(texts, layer.Record)
		}
	}
	return generated.Join(layers), nil
}

// unreadable returns the Failure for live objects that cannot be read, or the wait for them.
func unreadable(question string, err error) error {
	if await.Pending(err) {
		return err
	}
	return &Failure{Reason: ObjectsUnreadable, Retry: true, Err: fmt.Errorf("cannot tell %s: %w", question, err)}
}

// textsOf returns the strings in the objects of a namespace or, for "", in all of them.
func textsOf(objects []*object.Live, namespace string) []string {
	var texts []string
	for _, live := range objects {
		if namespace == "" || live.ID.Namespace == namespace {
			texts = append(texts, live.Texts()...)
		}
	}
	return texts
}

func showAny(texts []string, values []generated.Value) bool {
	return slices.ContainsFunc(values, func(value generated.Value) bool { return slices.ContainsFunc(texts, value.In) })
}

// storeGenerated stores the generated values before any of them is applied. Those that the render no longer has may
// still be live, so they stay until it is called with forget, after a reconcile that has applied and pruned cleanly.
func (e *Engine) storeGenerated(ctx context.Context, p *Plan, forget bool) error {
	d, instance := p.desired, p.desired.input.Instance
	// With no kind tracked nothing is applied, and the instance has no finalizer to remove a record by.
	if len(p.next.Kinds) == 0 && instance.Inventory.Owner().References == nil {
		return nil
	}
	for _, key := range instance.records {
		var latest generated.Layer
		if i := slices.IndexFunc(d.input.Templates, func(t Template) bool { return t.Record == key }); i >= 0 {
			latest = generated.Layer{Record: d.renders[i].Generated, Publisher: d.input.Templates[i].Publisher}
		}
		stored, err := e.Records.Get(key)
		if d.takeover.starts() {
			stored = generated.WithoutRenders(stored)
		}
		record, publisher := latest.Record, e.Records.Publisher(key)
		if !forget && (!bytes.Equal(stored, record) || publisher != latest.Publisher) {
			record = generated.Join(append([]generated.Layer{latest}, generated.Split(stored, publisher)...))
		}
		if err == nil {
			err = e.Records.PutFrom(ctx, key, record, latest.Publisher)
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
	i.noteRestored(items)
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
	layers := generated.Split(record, "")
	for n, layer := range layers {
		layers[n] = generated.Layer{Record: onlyValuesIn(texts, layer.Record)}
	}
	return records.Put(ctx, key, generated.Join(layers))
}

// onlyValuesIn narrows a record to the values that are in the texts, and could not have got there by guessing.
func onlyValuesIn(texts []string, record []byte) []byte {
	return generated.Keep(record, func(value string) bool {
		value = strings.TrimSpace(value)
		return !generated.Guessable(value) && slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, value) })
	})
}
