FROM python:3.13-slim AS build
# Sharing the system's packages lends it pip, and lets the Action add plugins' packages as a user.
RUN python -m venv --without-pip --system-site-packages /opt/promptopus
ENV PATH=/opt/promptopus/bin:$PATH
WORKDIR /source
# Dependencies come first, so that a change to the code does not download them again.
COPY docker/requirements.txt .
RUN python -m pip install --no-cache-dir --no-deps --requirement requirements.txt
COPY . .
RUN python -m pip install --no-cache-dir --no-deps . && python -m pip check

FROM python:3.13-slim
LABEL org.opencontainers.image.title="Promptopus" \
      org.opencontainers.image.description="Test prompts and LLM applications on every pull request." \
      org.opencontainers.image.source="https://github.com/promptopus/action"
# The base image ships no bytecode, and a user who cannot write it would compile on every start.
RUN python -m compileall -q -j 0 -x '/(tests?|idlelib|tkinter|site-packages)/' \
      "$(python -c 'import os; print(os.path.dirname(os.__file__))')" \
    && install -d -o 10001 -g 10001 /evals
COPY --from=build /opt/promptopus /opt/promptopus
COPY docker/entrypoint.sh /opt/entrypoint.sh
# Any user may run the image, and /tmp is the one home that all of them can write.
ENV PATH=/opt/promptopus/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1
WORKDIR /evals
ENTRYPOINT ["sh", "/opt/entrypoint.sh"]
CMD ["--help"]
