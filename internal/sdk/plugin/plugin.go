// Package plugin joins the worker and the function through go-plugin's gRPC.
// One call runs a whole attempt, so records never cross it. It imports only
// internal/sdk from this module.
package plugin

import (
	"context"
	"encoding/json"

	goplugin "github.com/hashicorp/go-plugin"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// Handshake is what both sides agree on.
var Handshake = goplugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "MRCTL_PLUGIN", MagicCookieValue: "function"}

// The descriptors that a function inherits. The handshake has its own, so that
// what an init function prints to stdout cannot break it.
const (
	HandshakeFD = 3
	GaugeFD     = 4
)

// Name is the name under which the function is dispensed.
const Name = "function"

// Request is the argument of the one call. It travels as JSON in a BytesValue,
// since protobuf's strings refuse the invalid UTF-8 that file names may hold.
type Request struct {
	Root string    `json:"root"`
	Spec task.Spec `json:"spec"`
}

const serviceName, methodName = "mrctl.Function", "Run"

// service is the go-plugin plugin. run is nil in the worker.
type service struct {
	goplugin.NetRPCUnsupportedPlugin
	run func(Request) task.Result
}

// Plugins is the worker's plugin set. Dispensing Name from it gives a Client.
var Plugins = goplugin.PluginSet{Name: &service{}}

func (s *service) GRPCServer(_ *goplugin.GRPCBroker, server *grpc.Server) error {
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: serviceName,
		Methods:     []grpc.MethodDesc{{MethodName: methodName, Handler: s.handle}},
	}, nil)
	return nil
}

func (s *service) handle(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
	var message wrapperspb.BytesValue
	var request Request
	if err := decode(&message); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(message.Value, &request); err != nil {
		return nil, err
	}
	result, err := json.Marshal(s.run(request))
	return wrapperspb.Bytes(result), err
}

func (s *service) GRPCClient(_ context.Context, _ *goplugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return Client{conn}, nil
}

// Client calls a function.
type Client struct{ conn *grpc.ClientConn }

// Run runs one attempt. An error means that the function did not answer.
func (c Client) Run(ctx context.Context, request Request) (result task.Result, err error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return result, err
	}
	var reply wrapperspb.BytesValue
	if err := c.conn.Invoke(ctx, "/"+serviceName+"/"+methodName, wrapperspb.Bytes(encoded), &reply); err != nil {
		return result, err
	}
	return result, json.Unmarshal(reply.Value, &result)
}
