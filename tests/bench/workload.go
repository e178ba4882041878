package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

const image = "nginx:1.28"

// workload is what each instance of a fleet renders.
const workload = `apiVersion: v1
kind: ServiceAccount
metadata:
  name: $NAME
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: $NAME
data:
  greeting: $GREETING
---
apiVersion: v1
kind: Secret
metadata:
  name: $NAME
stringData:
  token: token-of-$NAME
---
apiVersion: v1
kind: Service
metadata:
  name: $NAME
spec:
  clusterIP: None
  selector:
    app: $NAME
  ports:
    - port: 80
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: $NAME
spec:
  replicas: 1
  selector:
    matchLabels:
      app: $NAME
  template:
    metadata:
      labels:
        app: $NAME
    spec:
      serviceAccountName: $NAME
      containers:
        - name: web
          image: ` + image + `
          envFrom:
            - configMapRef:
                name: $NAME
            - secretRef:
                name: $NAME
`

func fill(name, greeting string) string {
	return strings.NewReplacer("$NAME", name, "$GREETING", greeting).Replace(workload)
}

// engine returns the part of a Template's spec that renders the workload, for a given greeting.
type engine func(context.Context) (func(greeting string) v2alpha1.TemplateSpec, error)

func goTemplate(context.Context) (func(string) v2alpha1.TemplateSpec, error) {
	return func(greeting string) v2alpha1.TemplateSpec {
		return v2alpha1.TemplateSpec{GoTemplate: fill("{{ .instance.name }}", greeting)}
	}, nil
}

// staged has a rollout give every instance its turn at once.
func staged(ctx context.Context) (func(string) v2alpha1.TemplateSpec, error) {
	plain, err := goTemplate(ctx)
	return func(greeting string) v2alpha1.TemplateSpec {
		spec := plain(greeting)
		spec.Rollout = &v2alpha1.RolloutSpec{MaxUnavailable: new(intstr.FromString("100%"))}
		return spec
	}, err
}

func chart(sdk v2alpha1.HelmVersion) engine {
	return func(ctx context.Context) (func(string) v2alpha1.TemplateSpec, error) {
		helm, err := serveChart(ctx, sdk, fill("{{ .Release.Name }}", "{{ .Values.greeting }}"))
		return func(greeting string) v2alpha1.TemplateSpec {
			withValues := helm
			withValues.ValuesTemplate = "greeting: " + greeting
			return v2alpha1.TemplateSpec{Helm: &withValues}
		}, err
	}
}

// serveChart serves a chart of one template until ctx ends.
func serveChart(ctx context.Context, sdk v2alpha1.HelmVersion, body string) (v2alpha1.HelmSpec, error) {
	archive, err := chartserver.Pack("app", "1.0.0", map[string]string{"templates/app.yaml": body})
	if err != nil {
		return v2alpha1.HelmSpec{}, err
	}
	return serveArchive(ctx, sdk, archive)
}

func serveArchive(ctx context.Context, sdk v2alpha1.HelmVersion, archive []byte) (v2alpha1.HelmSpec, error) {
	repository, err := chartserver.NewRepository(chartserver.Options{})
	if err != nil {
		return v2alpha1.HelmSpec{}, err
	}
	context.AfterFunc(ctx, repository.Stop)
	repository.Add("app", "1.0.0", archive)
	source := v2alpha1.HelmRepository{URL: repository.URL(), Name: "app", Version: "1.0.0"}
	return v2alpha1.HelmSpec{Version: sdk, Chart: v2alpha1.HelmChart{Repository: source}}, nil
}

// configMap is the spec of a Template that renders only that.
func configMap(value string) v2alpha1.TemplateSpec {
	return v2alpha1.TemplateSpec{GoTemplate: fmt.Sprintf(
		"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .instance.name }}\ndata:\n  key: %s\n", value)}
}

// publish creates or changes a Template that serves every namespace, in revert mode unless spec has another.
func (r *rig) publish(ctx context.Context, name string, spec v2alpha1.TemplateSpec) error {
	spec.TargetNamespaces = &v2alpha1.TargetNamespaces{Selector: &metav1.LabelSelector{}}
	if spec.Sync == nil {
		spec.Sync = &v2alpha1.SyncConfig{Mode: v2alpha1.SyncModeRevert}
	}
	text, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	return r.apply(ctx, platform, fmt.Sprintf("{apiVersion: %s, kind: Template, metadata: {name: %s}, spec: %s}", v2alpha1.GroupVersion, name, text))
}

func instanceOf(template, namespace, name string) *v2alpha1.TemplateInstance {
	instance := &v2alpha1.TemplateInstance{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	instance.Spec.TemplateRef.Namespace, instance.Spec.TemplateRef.Name = platform, template
	return instance
}

func (r *rig) instantiate(ctx context.Context, template, namespace, name string) error {
	return r.Client.Create(ctx, instanceOf(template, namespace, name))
}

// deploy makes a Template's only instance, under the same name, and waits for it.
func (r *rig) deploy(ctx context.Context, namespace, name string) error {
	if err := r.instantiate(ctx, name, namespace, name); err != nil {
		return err
	}
	return r.awaitReady(ctx, name, 1, 1)
}
