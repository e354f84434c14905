ladle_protobuf(token.proto rpc.proto namenode.proto transfer.proto)
