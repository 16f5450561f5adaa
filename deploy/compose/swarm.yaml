# For Swarm, which publishes a port on every address of every node.
services:
  envoy:
    ports: ["8080:8080"]
