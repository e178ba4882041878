package spec

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

// DownloadingMessage is the message of a condition that waits for a chart.
const DownloadingMessage = "the chart is being downloaded"

// ReadFunc returns one named object, or nil if there is none.
type ReadFunc func(watch.Target) (*object.Live, error)

// ChartSource names a Helm Template's chart.
func ChartSource(template *v2alpha1.Template) charts.Source {
	repository := template.Spec.Helm.Chart.Repository
	return charts.Source{
		URL: repository.URL, Name: repository.Name, Version: repository.Version, Digest: repository.Digest, PlainHTTP: repository.PlainHTTP,
	}
}

// StartFunc starts the download of a chart, as a charts.Fetcher does.
type StartFunc func(charts.Source, charts.Credentials) *charts.Download

// ChartReason returns the condition reason for a chart that cannot be had.
func ChartReason(err error) string {
	if errors.As(err, new(*charts.MismatchError)) {
		return v2alpha1.ReasonChartDigestMismatch
	}
	return v2alpha1.ReasonRepositoryUnreachable
}

// Chart returns a Helm Template's chart without waiting for it. While the download runs, it returns
// an *await.Error with the cause await.Chart, and calls enqueue when the download ends.
func Chart(template *v2alpha1.Template, start StartFunc, read ReadFunc, enqueue func()) (*charts.Chart, error) {
	credentials, err := ChartCredentials(template, read)
	if err != nil {
		return nil, err
	}
	download := start(ChartSource(template), credentials)
	if !await.Already(download.Done(), enqueue) {
		return nil, await.For(await.Chart, "the download of chart %s", template.Spec.Helm.Chart.Repository.Name)
	}
	return download.Result()
}

// ChartCredentials reads the login and the CA for a Helm Template's repository.
func ChartCredentials(template *v2alpha1.Template, read ReadFunc) (credentials charts.Credentials, err error) {
	auth := template.Spec.Helm.Chart.Repository.Auth
	if auth == nil {
		return credentials, nil
	}
	live, err := read(watch.Target{
		Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespace: template.Namespace, Name: auth.SecretRef.Name,
	})
	secret := &corev1.Secret{}
	if err == nil && live == nil {
		err = errors.New("it does not exist; create it, or correct auth.secretRef")
	}
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(live.Decode().Object, secret)
	}
	if err == nil {
		credentials, err = charts.CredentialsFrom(secret.Data)
	}
	if err != nil {
		return credentials, fmt.Errorf("the chart's Secret %s/%s: %w", template.Namespace, auth.SecretRef.Name, err)
	}
	return credentials, nil
}
