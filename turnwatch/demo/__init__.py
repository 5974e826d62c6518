"""Built-in agents that write real logs and journals into a scratch folder."""
