package v1alpha1

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Chart is a chart to fetch and render.
type Chart struct {
	Source charts.Source
	// Credentials holds where to find each key that charts.CredentialsFrom is to be given.
	Credentials map[string]v1alpha1.SecretKeyRef
	// Request is complete once its Helm has the archive and the cluster's capabilities.
	Request render.Request
}

var (
	// In YAML's flow style braces end a plain scalar, so a placeholder's are hidden from the parser.
	hideBraces = strings.NewReplacer("{", "\uE000", "}", "\uE001")
	showBraces = strings.NewReplacer("\uE000", "{", "\uE001", "}")
	// escapeSet keeps a value from ending a --set and starting another.
	escapeSet = strings.NewReplacer(`\`, `\\`, ",", `\,`, "{", `\{`, "}", `\}`)
)

func (s *substitution) chart(template string, helm *v1alpha1.Helm) (*Chart, error) {
	tree, err := manifest.Decode([]byte(placeholder.ReplaceAllStringFunc(helm.Values, hideBraces.Replace)))
	if err != nil {
		return nil, &Error{v1alpha1.ReasonRenderingHelmChart, messages.At("resources.helm.values", fmt.Errorf("resources.helm.values, %w", err))}
	}
	// Aliases share their strings until they are encoded, so measure first.
	if err = s.charge(weight(tree)); err == nil {
		tree, err = manifest.Decode([]byte(showBraces.Replace(string(object.Encode(tree)))))
	}
	if err == nil {
		tree, err = s.walk(tree, false)
	}
	if err != nil {
		return nil, &Error{v1alpha1.ReasonReplaceParameters, messages.Fieldf("resources.helm.values", "%w", err)}
	}
	settings := &render.Helm{ReleaseName: helm.ReleaseName, Values: string(object.Encode(tree))}
	for i, set := range helm.SetValues {
		value, err := s.escapedText(set.Value, escapeSet.Replace)
		if err != nil {
			return nil, &Error{v1alpha1.ReasonReplaceParameters, messages.Fieldf(fmt.Sprintf("resources.helm.setValues[%d]", i), "%w", err)}
		}
		settings.Set = append(settings.Set, render.SetValue{Name: set.Name, Value: value, ForceString: set.ForceString})
	}

	repository, namespace := helm.Chart.Repository, s.values.namespace.GetName()
	chart := &Chart{
		Source:      charts.Source{URL: repository.RepoURL, Name: repository.Name, Version: repository.Version},
		Credentials: map[string]v1alpha1.SecretKeyRef{},
		Request:     render.Request{Helm: settings, Instance: render.Instance{Name: template, Namespace: namespace}},
	}
	if path, isRegistry := strings.CutPrefix(repository.RepoURL, "oci://"); isRegistry {
		chart.Source.URL = "oci://" + strings.TrimSuffix(strings.TrimRight(path, "/"), "/"+repository.Name)
	}
	for key, ref := range map[string]*v1alpha1.SecretKeyRef{"username": repository.Username, "password": repository.Password} {
		if ref != nil {
			chart.Credentials[key] = v1alpha1.SecretKeyRef{Name: ref.Name, Key: ref.Key, Namespace: cmp.Or(ref.Namespace, namespace)}
		}
	}
	return chart, nil
}
