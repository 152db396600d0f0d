apiVersion: v2
name: model-server
version: 1.4.2
description: A model server shaped like Ollama's, whose volume exists only while a value asks for it.
