package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/mrctl/mrctl/configs"
	"github.com/mrctl/mrctl/runner"
)

// requestLimit bounds every request but a watch or an attach.
const requestLimit = 15 * time.Second

// api is a client for core/v1 in one namespace. The full clientset would
// register every API group whenever mrctl starts.
type api struct {
	config    *rest.Config
	client    *rest.RESTClient
	namespace string
}

// client-go logs dropped streams to stderr, which belongs to the progress display.
var silenceClient = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

func connect(settings configs.Kubernetes) (*api, error) {
	silenceClient()
	overrides := &clientcmd.ConfigOverrides{CurrentContext: settings.Context}
	overrides.Context.Namespace = settings.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no Kubernetes cluster is set up: set KUBECONFIG, or write ~/.kube/config")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	a := &api{config: config}
	if a.namespace, _, err = loader.Namespace(); err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	scheme := runtime.NewScheme()
	if err := core.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.APIPath, config.GroupVersion = "/api", &core.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.ContentType = runtime.ContentTypeProtobuf
	config.UserAgent, config.WarningHandler = "mrctl", rest.NoWarnings{}
	// The server shares itself out, and the client obeys its Retry-After.
	config.QPS = -1
	a.client, err = rest.RESTClientFor(config)
	return a, err
}

func (a *api) request(verb, resource string) *rest.Request {
	return a.client.Verb(verb).NamespaceIfScoped(a.namespace, resource != "nodes").Resource(resource)
}

func (a *api) list(resource string) *rest.Request {
	return a.request("GET", resource).Timeout(requestLimit)
}

func (a *api) createPod(ctx context.Context, pod *core.Pod) error {
	err := a.request("POST", "pods").Timeout(requestLimit).Body(pod).Do(ctx).Error()
	// Names are unique, so this is an earlier try whose answer was lost.
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// deletePod does not wait for the pod's node, which may be gone.
func (a *api) deletePod(ctx context.Context, name string) error {
	now := &meta.DeleteOptions{GracePeriodSeconds: new(int64(0))}
	err := a.request("DELETE", "pods").Name(name).Timeout(requestLimit).Body(now).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (a *api) ping(ctx context.Context) error {
	if err := a.client.Get().AbsPath("/version").Timeout(5 * time.Second).MaxRetries(0).Do(ctx).Error(); err != nil {
		return fmt.Errorf("cannot reach Kubernetes at %s: %w", a.config.Host, err)
	}
	return nil
}

// right is the resourceAttributes of a SelfSubjectAccessReview.
type right struct {
	Verb        string `json:"verb"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace"`
}

// A WebSocket attach is a get, and newer servers ask for create as well.
var neededRights = []right{
	{Verb: "create", Resource: "pods"}, {Verb: "delete", Resource: "pods"},
	{Verb: "list", Resource: "pods"}, {Verb: "watch", Resource: "pods"},
	{Verb: "get", Resource: "pods", Subresource: "attach"}, {Verb: "create", Resource: "pods", Subresource: "attach"},
}

// checkRights names all missing rights at once, before any work is done.
func (a *api) checkRights(ctx context.Context) error {
	allowed := make([]bool, len(neededRights))
	var group errgroup.Group
	for i, needed := range neededRights {
		group.Go(func() (err error) {
			allowed[i], err = a.may(ctx, needed)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("cannot use Kubernetes at %s: %w", a.config.Host, err)
	}
	var missing []string
	for i, needed := range neededRights {
		if !allowed[i] {
			missing = append(missing, strings.TrimSuffix(needed.Verb+" "+needed.Resource+"/"+needed.Subresource, "/"))
		}
	}
	if missing != nil {
		return runner.Permanent{Err: fmt.Errorf("in namespace %s, this Kubernetes user may not %s: grant the role in deploy/rbac.yaml, or set kubernetes.namespace",
			a.namespace, strings.Join(missing, ", "))}
	}
	return nil
}

func (a *api) may(ctx context.Context, needed right) (bool, error) {
	needed.Namespace = a.namespace
	attributes, err := json.Marshal(needed)
	if err != nil {
		return false, err
	}
	result := a.client.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").Timeout(requestLimit).
		SetHeader("Content-Type", runtime.ContentTypeJSON).SetHeader("Accept", runtime.ContentTypeJSON).
		Body(fmt.Appendf(nil, `{"spec": {"resourceAttributes": %s}}`, attributes)).Do(ctx)
	answer, err := result.Raw()
	if err != nil {
		return false, result.Error()
	}
	var review struct{ Status struct{ Allowed bool } }
	err = json.Unmarshal(answer, &review)
	return review.Status.Allowed, err
}

// sleep reports whether it slept to the end.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}
