package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

const parent = `apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata: {name: parent}
spec:
  sync: {mode: revert}
  parameters: [{name: namespaces, type: array}]
  gotemplate: |
    {{- range .parameters.namespaces }}
    ---
    apiVersion: templates.v2.stakater.com/v2alpha1
    kind: TemplateInstance
    metadata: {name: child, namespace: {{ . | quote }}}
    spec:
      templateRef: {name: child, namespace: platform}
    {{- end }}
---
apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata: {name: parent}
spec:
  templateRef: {name: parent}
  parameters:
    - name: namespaces
      valueFrom:
        objectFieldRef:
          apiVersion: v1
          kind: Namespace
          labelSelector: {matchLabels: {tenant: "true"}}
          jsonPath: .items[*].metadata.name
`

// fanOut has one parent render a child instance, of one ConfigMap, for each of many namespaces.
func fanOut(ctx context.Context, r *rig) error {
	addNamespace := func(i int) error { return r.createTenant(ctx, i) }
	if err := errors.Join(each(ctx, r.namespaces, addNamespace), r.publish(ctx, "child", configMap("value"))); err != nil {
		return err
	}
	all, err := r.measure(ctx, func() error {
		if err := r.apply(ctx, platform, parent); err != nil {
			return err
		}
		return errors.Join(r.awaitReady(ctx, "child", 1, r.namespaces), r.awaitReady(ctx, "parent", 1, 1))
	})
	if err != nil {
		return err
	}
	row("Namespaces", "%d", r.namespaces)
	row("All children", "%.1f s, %.1f s of CPU, %.2f requests each", all.elapsed.Seconds(), all.cpu.Seconds(), float64(all.requests)/float64(r.namespaces))
	row("Memory: peak", "%s", all.peak)

	one, err := r.measure(ctx, func() error {
		if err := addNamespace(r.namespaces); err != nil {
			return err
		}
		return r.awaitReady(ctx, "child", 1, r.namespaces+1)
	})
	row("One new namespace", "%.1f s, %.1f s of CPU, %d requests", one.elapsed.Seconds(), one.cpu.Seconds(), one.requests)
	return err
}

const secretReader = `apiVersion: v1
kind: Secret
metadata: {name: source}
stringData: {password: secret}
---
apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata: {name: reader}
spec:
  templateRef: {name: reader}
  parameters:
    - name: password
      valueFrom: {secretKeyRef: {name: source, key: password}}
`

// unrelatedSecrets surrounds an instance that reads one Secret, and renders another, with many more.
func unrelatedSecrets(ctx context.Context, r *rig) error {
	spec := v2alpha1.TemplateSpec{
		Parameters: []v2alpha1.TemplateParameterDefinition{{Name: "password"}},
		GoTemplate: "apiVersion: v1\nkind: Secret\nmetadata: {name: copy}\nstringData: {password: {{ .parameters.password | quote }}}\n",
	}
	if err := errors.Join(r.publish(ctx, "reader", spec), r.apply(ctx, platform, secretReader)); err != nil {
		return err
	}
	// Both readings follow a restart, so that both include the first listing of every watch.
	read := func(measure string) error {
		if err := inOrder(ctx, r.restartManager, r.awaitQuiet); err != nil {
			return err
		}
		memory, err := r.memory()
		row(measure, "%s", memory)
		return err
	}
	if err := errors.Join(r.awaitReady(ctx, "reader", 1, 1), read("Memory: alone")); err != nil {
		return err
	}
	c, err := r.measure(ctx, func() error {
		return each(ctx, r.secrets, func(i int) error {
			return r.Client.Create(ctx, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: platform, Name: fmt.Sprintf("unrelated-%d", i)},
				StringData: map[string]string{"key": strings.Repeat("x", 2048)},
			})
		})
	})
	if err != nil {
		return err
	}
	row("While they are created", "%d requests, %.2f s of CPU, at most %s", c.requests, c.cpu.Seconds(), c.peak)
	return read(fmt.Sprintf("Memory: beside %d Secrets of 2 KiB", r.secrets))
}

// sourceReaders is the number of instances that distinctSources makes.
const sourceReaders = 200

// distinctSources restarts the manager under instances that each read a Secret of their own.
func distinctSources(ctx context.Context, r *rig) error {
	spec := configMap("{{ len .parameters.password | quote }}")
	spec.Parameters = []v2alpha1.TemplateParameterDefinition{{Name: "password"}}
	err := errors.Join(r.publish(ctx, "reader", spec), each(ctx, sourceReaders, func(i int) error {
		own := strings.NewReplacer("name: source", fmt.Sprint("name: source-", i), "metadata: {name: reader", fmt.Sprint("metadata: {name: reader-", i))
		return r.apply(ctx, platform, own.Replace(secretReader))
	}))
	if err == nil {
		err = r.awaitReady(ctx, "reader", 1, sourceReaders)
	}
	if err != nil {
		return err
	}
	c, err := r.measure(ctx, func() error { return r.restartManager(ctx) })
	row("Instances, each with a source of its own", "%d", sourceReaders)
	row("Restart: requests per instance", "%.2f", float64(c.requests)/sourceReaders)
	return err
}
