package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/typedkind"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const webAppRights = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: webapps}
rules: %s
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: webapps}
roleRef: {kind: ClusterRole, name: webapps}
subjects: [{kind: User, name: %q}]
`

// webAppSpec publishes the workload as a kind, with one parameter and one declared field.
func webAppSpec(greeting string) v2alpha1.TemplateSpec {
	return v2alpha1.TemplateSpec{
		API:            &v2alpha1.APISpec{Group: "platform.example.com", Kind: "WebApp"},
		InstantiableBy: v2alpha1.InstantiableByKind,
		Parameters:     []v2alpha1.TemplateParameterDefinition{{Name: "image", Required: true}},
		GoTemplate:     strings.Replace(fill("{{ .instance.name }}", greeting), image, "{{ .parameters.image }}", 1),
		Status:         &v2alpha1.StatusSpec{Fields: []v2alpha1.StatusField{{Path: "url", Value: "http://{{ .metadata.name }}"}}},
	}
}

// webApps is the members of a fleet whose tenants write typed objects.
type webApps struct {
	*rig
	kind typedkind.Kind
}

// typedFleet is the scenario "fleet", with a typed object in front of each instance.
func typedFleet(ctx context.Context, r *rig) error {
	kind, _ := typedkind.Of(&v2alpha1.Template{Spec: webAppSpec("")})
	if err := r.apply(ctx, "", fmt.Sprintf(webAppRights, object.Encode(kind.OperatorRules()), controlplane.OperatorUser)); err != nil {
		return err
	}
	return (&fleet{rig: r, spec: webAppSpec, members: webApps{r, kind}}).run(ctx)
}

func (w webApps) poll(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, waitTimeout, true, func(ctx context.Context) (bool, error) {
		if err := w.manager.Err(); err != nil {
			return false, err
		}
		return done(ctx)
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

func (w webApps) prepare(ctx context.Context) error {
	return w.poll(ctx, "the kind to be published", func(ctx context.Context) (bool, error) {
		template := &v2alpha1.Template{}
		err := w.Client.Get(ctx, types.NamespacedName{Namespace: platform, Name: "app"}, template)
		return meta.IsStatusConditionTrue(template.Status.Conditions, v2alpha1.ConditionAPIPublished), err
	})
}

func (w webApps) object(namespace, name string) client.Object {
	typed := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"image": image}}}
	typed.SetGroupVersionKind(w.kind.GVK)
	typed.SetNamespace(namespace)
	typed.SetName(name)
	return typed
}

// webApp is as much of one as await reads.
type webApp struct {
	Status struct {
		URL        string             `json:"url"`
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (w webApps) await(ctx context.Context, n int) error {
	return w.poll(ctx, "the WebApps to follow their instances", func(ctx context.Context) (bool, error) {
		body, err := w.typed.CoreV1().RESTClient().Get().AbsPath("apis", w.kind.GVK.GroupVersion().String(), w.kind.Plural).DoRaw(ctx)
		if err != nil {
			return false, err
		}
		var list struct {
			Items []webApp `json:"items"`
		}
		err = json.Unmarshal(body, &list)
		return len(list.Items) == n && !slices.ContainsFunc(list.Items, func(item webApp) bool {
			return item.Status.URL == "" || !meta.IsStatusConditionTrue(item.Status.Conditions, v2alpha1.ConditionReady)
		}), err
	})
}
